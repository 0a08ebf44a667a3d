# Submits the job file in the crowdseg-job ConfigMap every night, and follows it to its end.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: crowdseg-nightly
spec:
  schedule: "30 1 * * *"
  timeZone: Etc/UTC
  # No overlap: a night is skipped while the last pod runs, and if that pod was lost, `submit`
  # follows the job that it left running rather than start a second.
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 21600
  jobTemplate:
    spec:
      backoffLimit: 2
      podFailurePolicy:
        rules:
          # Trying again mends neither wrong settings (2), nor bad videos (3), nor a --stop (143),
          # but a pod that was evicted is replaced.
          - action: Ignore
            onPodConditions: [{ type: DisruptionTarget, status: "True" }]
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3, 143] }
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile: { type: RuntimeDefault }
          containers:
            - name: submit
              image: crowdseg:0.1.0
              command: [crowdseg, submit, --job, /job/nightly.toml]
              args: [--address, "http://crowdseg-head-svc:8265"]
              env:
                - name: RAY_AUTH_TOKEN
                  valueFrom:
                    secretKeyRef: { name: crowdseg-token, key: auth_token }
              securityContext:
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              resources:
                requests: { cpu: 100m, memory: 512Mi }
                limits: { memory: 512Mi }
              volumeMounts:
                - { name: job, mountPath: /job, readOnly: true }
          volumes:
            - name: job
              configMap: { name: crowdseg-job }
