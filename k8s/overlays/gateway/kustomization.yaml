apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
images:
  - {name: scad-guard, newTag: cpu}
patches:
  - path: deployment.yaml
  - path: autoscaler.yaml
  - path: network-policy.yaml
