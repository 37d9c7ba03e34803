# CPU use says little about a GPU. prometheus-adapter.yaml defines this metric.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: scad
spec:
  metrics:
    - type: Pods
      pods:
        metric: {name: scad_model_busy}
        target: {type: AverageValue, averageValue: 700m}
