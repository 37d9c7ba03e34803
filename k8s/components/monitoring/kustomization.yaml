# Needs the Prometheus Operator. Add to an overlay: components: [../../components/monitoring]
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - pod-monitor.yaml
  - rules.yaml
  - network-policy.yaml
