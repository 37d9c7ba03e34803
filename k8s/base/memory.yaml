# The store of the replicas' shared memory. It holds keyed fingerprints, no text, and nothing on
# disk. While it is away each replica goes on with its own memory, so one pod is enough.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: scad-memory
spec:
  replicas: 1
  strategy: {type: Recreate} # two at once would split the memory
  selector:
    matchLabels:
      app.kubernetes.io/name: scad-memory
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scad-memory
    spec:
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: valkey
          image: docker.io/valkey/valkey:9.1
          command: [valkey-server]
          args:
            - --requirepass
            - $(PASSWORD)
            - --save
            - ""
            - --maxmemory
            - 400mb
            - --maxmemory-policy
            - noeviction
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: scad-memory, key: password}
          ports:
            - {name: valkey, containerPort: 6379}
          readinessProbe:
            tcpSocket: {port: valkey}
            periodSeconds: 3
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: scad-memory
spec:
  selector:
    app.kubernetes.io/name: scad-memory
  ports:
    - {name: valkey, port: 6379, targetPort: valkey}
---
# Whoever can write to the store can erase a search. Only the guard may connect, and it calls nobody.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scad-memory
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: scad-memory
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: scad
      ports:
        - port: 6379
