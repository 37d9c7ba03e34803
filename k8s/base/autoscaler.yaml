apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: scad
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: scad}
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # Not the pod's CPU, in which an idle sidecar would hide a saturated guard.
    - type: ContainerResource
      containerResource:
        container: scad
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
