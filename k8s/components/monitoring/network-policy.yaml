apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scad-metrics
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: scad
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: admin
