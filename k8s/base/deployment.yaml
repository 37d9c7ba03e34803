apiVersion: apps/v1
kind: Deployment
metadata:
  name: scad
spec:
  # No replica count: each apply would override the autoscaler's.
  selector:
    matchLabels:
      app.kubernetes.io/name: scad
  strategy:
    # A pod with a bad artifact never becomes ready, and then no old pod stops.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scad
    spec:
      # The Service named scad would otherwise set SCAD_PORT=tcp://..., which is read as --port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 50 # more than the drain's delay and timeout together
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: scad
      containers:
        - name: scad
          image: scad-guard
          args:
            - serve
            - /models/$(ARTIFACT)
            - --host=0.0.0.0
            - --port=8000
            - --admin-host=0.0.0.0
            - --admin-port=8001
          env:
            - {name: ARTIFACT, value: v1}
            - {name: SCAD_MODE, value: enforce}
            - {name: SCAD_API_KEY_FILE, value: /secrets/keys}
            - {name: SCAD_POLICY_FILE, value: /policy/policy.toml}
            - name: MEMORY_PASSWORD
              valueFrom:
                secretKeyRef: {name: scad-memory, key: password}
            - {name: SCAD_MEMORY_URL, value: "redis://:$(MEMORY_PASSWORD)@scad-memory:6379"}
            - name: SCAD_MEMORY_SECRET
              valueFrom:
                secretKeyRef: {name: scad-memory, key: secret}
            - {name: SCAD_REQUEST_TIMEOUT, value: "20"}
            - {name: SCAD_DRAIN_DELAY, value: "10"}
            - {name: SCAD_DRAIN_TIMEOUT, value: "35"}
          ports:
            - {name: http, containerPort: 8000}
            - {name: admin, containerPort: 8001}
          startupProbe:
            httpGet: {path: /health/ready, port: admin}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health/ready, port: admin}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /health/live, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            # The number of inference threads follows the CPU limit.
            requests: {cpu: "2", memory: 1280Mi}
            limits: {cpu: "2", memory: 2560Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models, readOnly: true}
            - {name: api-keys, mountPath: /secrets, readOnly: true}
            - {name: policy, mountPath: /policy, readOnly: true}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: scad-models, readOnly: true}
        - name: api-keys
          secret:
            secretName: scad-api-keys
            items: [{key: keys, path: keys}]
        - name: policy
          configMap: {name: scad-policy}
