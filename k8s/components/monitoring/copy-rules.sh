#!/bin/sh
# Kustomize cannot embed a plain rules file in a PrometheusRule, so this writes rules.yaml from it.
set -eu
cd "$(dirname "$0")"
{
    cat <<'HEAD'
# Written by copy-rules.sh from docker/prometheus/rules.yml. Edit that file.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: scad
spec:
HEAD
    sed '/^ *#/d; /^$/d; s/^/  /' ../../../docker/prometheus/rules.yml
} > rules.yaml
