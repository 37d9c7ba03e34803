apiVersion: apps/v1
kind: Deployment
metadata:
  name: scad
spec:
  template:
    spec:
      terminationGracePeriodSeconds: 90
      containers:
        - name: scad
          args:
            - gateway
            - /models/$(ARTIFACT)
            - --upstream=http://127.0.0.1:8080
            - --route=/predict
            - --host=0.0.0.0
            - --port=8000
            - --admin-host=0.0.0.0
            - --admin-port=8001
          env:
            - {name: SCAD_MODE, value: shadow}
            - {name: SCAD_UPSTREAM_TIMEOUT, value: "15"}
            - {name: SCAD_DRAIN_TIMEOUT, value: "50"}
        # Your API: set its image, port, probe and resources.
        - name: api
          image: sentiment-api
          ports:
            - {name: api, containerPort: 8080}
          readinessProbe:
            tcpSocket: {port: 8080}
          lifecycle:
            # Both containers are stopped at once, and the gateway needs the API while it drains.
            preStop:
              sleep: {seconds: 60}
          resources:
            requests: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
