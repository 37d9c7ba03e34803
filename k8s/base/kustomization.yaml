apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - deployment.yaml
  - service.yaml
  - autoscaler.yaml
  - disruption-budget.yaml
  - network-policy.yaml
  - memory.yaml
# The name carries a hash of the file, so that applying a new policy replaces the pods.
configMapGenerator:
  - {name: scad-policy, files: [policy.toml]}
