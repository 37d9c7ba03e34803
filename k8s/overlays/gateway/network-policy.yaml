# Any client may reach the gateway, and none the API's own port. The API may need to call out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: scad
spec:
  policyTypes: [Ingress]
  ingress:
    - ports:
        - port: http
  egress: null
