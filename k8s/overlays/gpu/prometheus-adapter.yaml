# Values for the Helm chart prometheus-adapter; not part of the overlay. scad_model_busy is the
# share of time that a pod's lanes spend on batches, waiting for the GPU included.
rules:
  custom:
    - seriesQuery: scad_lanes{namespace!="",pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      name: {matches: ^scad_lanes$, as: scad_model_busy}
      metricsQuery: |
        sum by (<<.GroupBy>>) (rate(scad_stage_duration_seconds_sum{stage="inference",<<.LabelMatchers>>}[2m]))
        / sum by (<<.GroupBy>>) (scad_lanes{<<.LabelMatchers>>})
