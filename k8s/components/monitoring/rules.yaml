# Written by copy-rules.sh from docker/prometheus/rules.yml. Edit that file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: scad
spec:
  groups:
    - name: scad-traffic
      rules:
        - record: job_le:scad_new_texts:burst_window
          expr: |
            (
              sum by (namespace, job, le) (increase(scad_new_text_p_value_bucket[10m]))
              and on (namespace, job)
              sum by (namespace, job) (increase(scad_new_text_p_value_count[10m])) >= 1000
            ) or (
              sum by (namespace, job, le) (increase(scad_new_text_p_value_bucket[1h]))
              and on (namespace, job)
              sum by (namespace, job) (increase(scad_new_text_p_value_count[1h])) >= 1000
            )
        - record: job_le:scad_new_texts:drift_window
          expr: |
            (
              sum by (namespace, job, le) (increase(scad_new_text_p_value_bucket[1h]))
              and on (namespace, job)
              sum by (namespace, job) (increase(scad_new_text_p_value_count[1h])) >= 1000
            ) or (
              sum by (namespace, job, le) (increase(scad_new_text_p_value_bucket[1d]))
              and on (namespace, job)
              sum by (namespace, job) (increase(scad_new_text_p_value_count[1d])) >= 1000
            )
        - record: job:scad_calibration_texts:min
          expr: min by (namespace, job) (scad_calibration_texts)
        - record: job:scad_bulk:texts
          expr: |
            sum without (le) (job_le:scad_new_texts:drift_window{le="+Inf"})
            - sum without (le) (job_le:scad_new_texts:drift_window{le="0.1"})
        - record: job:scad_bulk:lower_share
          expr: |
            (
              sum without (le) (job_le:scad_new_texts:drift_window{le="0.55"})
              - sum without (le) (job_le:scad_new_texts:drift_window{le="0.1"})
            ) / job:scad_bulk:texts
        - record: job:scad_bulk:margin
          expr: |
            clamp_min(4 * sqrt(0.5 * 0.5 * (
              1 / job:scad_bulk:texts + 1 / (0.9 * job:scad_calibration_texts:min)
            )), 0.1)
        - alert: ScadTrafficDrift
          expr: |
            job:scad_bulk:lower_share
            and abs(job:scad_bulk:lower_share - 0.5) > job:scad_bulk:margin
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the bulk's p-values are in its lower half; honest traffic has 50%"
            runbook: docs/monitoring.md#scadtrafficdrift
        - record: job:scad_tail:share
          expr: |
            sum without (le) (job_le:scad_new_texts:burst_window{le="0.01"})
            / sum without (le) (job_le:scad_new_texts:burst_window{le="+Inf"})
        - record: job:scad_tail:limit
          expr: |
            (0.01 + clamp_min(4 * sqrt(0.01 * 0.99 * (
              1 / sum without (le) (job_le:scad_new_texts:burst_window{le="+Inf"})
              + 1 / job:scad_calibration_texts:min
            )), 0.02)) * (
              2 * (job:scad_bulk:lower_share > 0.5 + job:scad_bulk:margin)
              or job:scad_calibration_texts:min ^ 0
            )
        - alert: ScadAttackBurst
          expr: job:scad_tail:share > job:scad_tail:limit
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanizePercentage }} of new texts have p <= 0.01; honest traffic has 1%"
            runbook: docs/monitoring.md#scadattackburst
        - record: job:scad_texts:increase1h
          expr: sum by (namespace, job) (increase(scad_texts_total[1h]))
        - record: job:scad_promised:share1h
          expr: |
            sum by (namespace, job) (increase(scad_promised_rejections_total[1h]))
            / job:scad_texts:increase1h
        - alert: ScadRejectionsAbovePromise
          expr: |
            sum by (namespace, job) (increase(scad_texts_total{verdict="reject"}[1h]))
            / (job:scad_texts:increase1h >= 1000)
            > job:scad_promised:share1h + clamp_min(4 * sqrt(
              job:scad_promised:share1h * (1 - job:scad_promised:share1h)
              * (1 / job:scad_texts:increase1h + 1 / job:scad_calibration_texts:min)
            ), 0.02)
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of all texts, repeats included, were rejected in the last hour, for either reason"
            runbook: docs/monitoring.md#scadrejectionsabovepromise
        - record: job:scad_search:texts
          expr: sum by (namespace, job) (increase(scad_rejections_total{reason="search"}[10m]))
        - record: job:scad_search:share
          expr: job:scad_search:texts / sum by (namespace, job) (increase(scad_texts_total[10m]))
        - alert: ScadSearchInProgress
          expr: |
            job:scad_search:share > job:scad_promised:share1h + 0.01
            and job:scad_search:texts >= 20
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of texts are rejected as part of a search"
            runbook: docs/monitoring.md#scadsearchinprogress
        - record: job_caller:scad_texts:increase1h
          expr: sum by (namespace, job, caller) (increase(scad_actions_total[1h]))
        - alert: ScadCallerRejected
          expr: |
            (sum by (namespace, job, caller) (increase(scad_actions_total{caller!="(none)", action=~"refused|flagged|shadowed|reported"}[1h])) >= 50)
            / job_caller:scad_texts:increase1h
            > on (namespace, job) group_left () (2 * job:scad_promised:share1h + 0.05)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the texts of {{ $labels.caller }} were rejected in the last hour"
            runbook: docs/monitoring.md#scadcallerrejected
        - alert: ScadManyRepairs
          expr: |
            (sum by (namespace, job, caller) (increase(scad_actions_total{action="repaired"}[1h])) >= 50)
            / job_caller:scad_texts:increase1h
            > on (namespace, job) group_left () (2 * job:scad_promised:share1h + 0.05)
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of the texts of {{ $labels.caller }} were answered with a repair in the last hour"
            runbook: docs/monitoring.md#scadmanyrepairs
    - name: scad-service
      rules:
        - alert: ScadDown
          expr: |
            (
              count by (namespace, job) (last_over_time(up{job=~"scad.*"}[6h]))
              unless count by (namespace, job) (up{job=~"scad.*"} == 1)
            ) or absent_over_time(up{job=~"scad.*"}[6h])
          for: 2m
          labels: {severity: critical}
          annotations:
            summary: No replica answers Prometheus
            runbook: docs/monitoring.md#scaddown
        - record: job:scad_requests:increase10m
          expr: sum by (namespace, job) (increase(scad_requests_total[10m]))
        - alert: ScadErrors
          expr: |
            (sum by (namespace, job) (increase(scad_errors_total{reason=~"scoring_failed|unavailable|internal"}[10m])) >= 20)
            / job:scad_requests:increase10m > 0.01
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanizePercentage }} of requests fail in the guard"
            runbook: docs/monitoring.md#scaderrors
        - alert: ScadUpstreamErrors
          expr: |
            (sum by (namespace, job) (increase(scad_gateway_upstream_errors_total[10m])) >= 20)
            / job:scad_requests:increase10m > 0.01
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanizePercentage }} of requests fail in the API behind the gateway"
            runbook: docs/monitoring.md#scadupstreamerrors
        - alert: ScadOverloaded
          expr: |
            (sum by (namespace, job) (increase(scad_errors_total{reason=~"overloaded|deadline"}[10m])) >= 20)
            / job:scad_requests:increase10m > 0.01
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: "{{ $value | humanizePercentage }} of requests are refused or time out for lack of capacity"
            runbook: docs/monitoring.md#scadoverloaded
        - alert: ScadSaturated
          expr: |
            sum by (namespace, job) (rate(scad_stage_duration_seconds_sum{stage="inference"}[5m]))
            / sum by (namespace, job) (scad_lanes) > 0.9
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The model is busy {{ $value | humanizePercentage }} of the time"
            runbook: docs/monitoring.md#scadsaturated
        - alert: ScadUncheckedTraffic
          expr: |
            (sum by (namespace, job) (increase(scad_gateway_unchecked_total[1h])) >= 20)
            / sum by (namespace, job) (increase(scad_gateway_requests_total{outcome!="passed"}[1h])) > 0.05
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value | humanizePercentage }} of guarded requests reach the API unchecked"
            runbook: docs/monitoring.md#scaduncheckedtraffic
        - alert: ScadLabelDisagreement
          expr: |
            (sum by (namespace, job) (increase(scad_gateway_labels_total{result="disagree"}[1h])) >= 20)
            / sum by (namespace, job) (increase(scad_gateway_labels_total{result=~"agree|disagree"}[1h])) > 0.03
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: "The API's label differs from the guard's on {{ $value | humanizePercentage }} of texts"
            runbook: docs/monitoring.md#scadlabeldisagreement
        - alert: ScadMemoryStoreDown
          expr: max by (namespace, job) (1 - avg_over_time(scad_memory_store_up[5m])) > 0.25
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: A replica cannot reach the memory's store, and sees only its own part of a search
            runbook: docs/monitoring.md#scadmemorystoredown
        - alert: ScadMemoryNotShared
          expr: |
            count by (namespace, job) (scad_memory_info{store="local"})
            and count by (namespace, job) (scad_memory_info) > 1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: "{{ $value }} replicas each keep a memory of their own"
            runbook: docs/monitoring.md#scadmemorynotshared
        - alert: ScadReloadFailed
          expr: sum by (namespace, job) (increase(scad_reloads_total{result="failed"}[15m])) > 0
          labels: {severity: warning}
          annotations:
            summary: A reload failed, so a replica still has its old artifact, mode, policy and keys
            runbook: docs/monitoring.md#scadreloadfailed
