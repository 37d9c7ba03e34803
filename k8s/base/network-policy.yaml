# Scores are an oracle for attackers: only labelled clients may connect. The guard calls nobody.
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
