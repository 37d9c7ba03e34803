apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: scad
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: scad
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [gateway]}
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: 15s}
---
# The gateway's http port is the proxy, which would send a scrape on to the API.
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: scad-gateway
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: scad
      app.kubernetes.io/component: gateway
  podMetricsEndpoints:
    - {port: admin, path: /metrics, interval: 15s}
