apiVersion: batch/v1
kind: Job
metadata:
  name: scad-fit
spec:
  backoffLimit: 1
  template:
    metadata:
      labels:
        app.kubernetes.io/name: scad-fit
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: fit
          image: scad-guard
          args:
            - fit
            - --model=distilbert/distilbert-base-uncased-finetuned-sst-2-english
            - --traffic=/data/traffic.jsonl
            - --out=/models/$(ARTIFACT)
          env:
            - {name: ARTIFACT, value: v1} # a new name for each fit, so that a rollback finds the old
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 8Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: models, mountPath: /models}
            - {name: data, mountPath: /data, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: models
          persistentVolumeClaim: {claimName: scad-models}
        - name: data
          persistentVolumeClaim: {claimName: scad-traffic, readOnly: true}
        - name: tmp # the home folder, where the checkpoint is downloaded
          emptyDir: {sizeLimit: 8Gi}
