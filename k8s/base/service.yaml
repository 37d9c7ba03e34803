apiVersion: v1
kind: Service
metadata:
  name: scad
spec:
  selector:
    app.kubernetes.io/name: scad
  ports:
    - {name: http, port: 80, targetPort: http}
