# One folder for each version of the artifact. The fit writes here while replicas on any node read.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: scad-models
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 10Gi
