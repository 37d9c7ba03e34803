apiVersion: apps/v1
kind: Deployment
metadata:
  name: scad
spec:
  template:
    spec:
      containers:
        - name: scad
          env:
            - {name: SCAD_CLIENT_KEY_FILE, value: /clients/keys}
          volumeMounts:
            - {name: client-keys, mountPath: /clients, readOnly: true}
      volumes:
        - name: client-keys
          secret:
            secretName: scad-client-keys
            items: [{key: keys, path: keys}]
