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
            # A scoring process for every two cores, each with its own model and CUDA context.
            requests: {cpu: "6", memory: 6Gi}
            limits: {cpu: "6", memory: 12Gi, nvidia.com/gpu: 1}
