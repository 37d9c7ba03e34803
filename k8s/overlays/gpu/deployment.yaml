apiVersion: apps/v1
kind: Deployment
metadata:
  name: scad
spec:
  template:
    spec:
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: scad
          env:
            # With auto, a broken driver would give a ready pod that scores on the CPU.
            - {name: SCAD_DEVICE, value: cuda}
          resources:
            requests: {memory: 4Gi}
            limits: {memory: 8Gi, nvidia.com/gpu: 1}
