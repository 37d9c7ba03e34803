# Apart from the base, because a Job runs once for each version and cannot be updated in place.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - job.yaml
images:
  - {name: scad-guard, newTag: fit}
