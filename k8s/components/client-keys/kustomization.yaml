# Named keys that open /predict only, so that clients cannot read scores.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: deployment.yaml
