# Scores are an oracle for attackers: only labelled clients may connect.
# The guard calls only its memory's store, and DNS to find it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scad
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: scad
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              scad-client: "true"
      ports:
        - port: http
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: scad-memory
      ports:
        - port: 6379
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
