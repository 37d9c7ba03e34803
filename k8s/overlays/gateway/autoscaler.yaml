# The two containers scale together, so the busier one decides.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: scad
spec:
  metrics:
    - type: ContainerResource
      containerResource:
        container: scad
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
    - type: ContainerResource
      containerResource:
        container: api
        name: cpu
        target: {type: Utilization, averageUtilization: 70}
