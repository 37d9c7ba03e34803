apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: scad
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: scad
  podMetricsEndpoints:
    - {port: admin, path: /metrics, interval: 15s}
