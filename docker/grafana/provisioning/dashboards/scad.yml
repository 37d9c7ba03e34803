apiVersion: 1
providers:
  - name: scad
    type: file
    options:
      path: /etc/grafana/dashboards
