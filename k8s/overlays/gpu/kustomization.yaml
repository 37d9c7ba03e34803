apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/client-keys
images:
  - {name: scad-guard, newTag: gpu}
patches:
  - path: deployment.yaml
  - path: autoscaler.yaml
