# A small head that stays up, and spot workers that exist only while there is work.
# Needs the KubeRay operator and two things of yours: the image, and the crowdseg-token secret.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crowdseg
  # On EKS, a role with infra/aws/run-policy.json. Elsewhere, make the crowdseg-s3 secret.
  # annotations:
  #   eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/crowdseg
---
# The operator lets the head's account manage pods, for the autoscaler. Workers decode video and
# get no such right, so the head has an account of its own, with the same access to S3.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crowdseg-head
  # annotations:
  #   eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/crowdseg
---
apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: crowdseg
spec:
  rayVersion: "2.61.0"
  enableInTreeAutoscaling: true
  autoscalerOptions:
    version: v2
    idleTimeoutSeconds: 120
    env: &token
      - name: RAY_AUTH_MODE
        value: token
      - name: RAY_AUTH_TOKEN
        valueFrom:
          secretKeyRef: { name: crowdseg-token, key: auth_token }
  headGroupSpec:
    rayStartParams:
      num-cpus: "0" # no tasks here: the head runs the job's driver
    template:
      spec:
        serviceAccountName: crowdseg-head
        restartPolicy: Never
        securityContext: &not-root
          runAsNonRoot: true
          seccompProfile: { type: RuntimeDefault }
        # Keep the head off spot nodes: it has no toleration for their taint.
        containers:
          - name: head
            image: crowdseg:0.1.0
            env: *token
            envFrom: &s3-keys
              - secretRef: { name: crowdseg-s3, optional: true }
            securityContext: &no-privileges
              allowPrivilegeEscalation: false
              capabilities: { drop: [ALL] }
            ports:
              - { name: gcs-server, containerPort: 6379 }
              - { name: dashboard, containerPort: 8265 }
            resources:
              requests: { cpu: "2", memory: 6Gi }
              limits: { memory: 6Gi }
  workerGroupSpecs:
    - groupName: spot
      replicas: 0
      minReplicas: 0
      maxReplicas: 20
      rayStartParams:
        num-cpus: "4"
      template:
        spec:
          serviceAccountName: crowdseg
          restartPolicy: Never
          securityContext: *not-root
          # A lost worker costs only its clips in flight. Use your spot pool's label and taint:
          # cloud.google.com/gke-spot on GKE, kubernetes.azure.com/scalesetpriority on AKS.
          nodeSelector:
            eks.amazonaws.com/capacityType: SPOT
          tolerations:
            - { key: spot, operator: Exists, effect: NoSchedule }
          containers:
            - name: worker
              image: crowdseg:0.1.0
              env: *token
              envFrom: *s3-keys
              securityContext: *no-privileges
              resources:
                requests: { cpu: "4", memory: 8Gi }
                limits: { memory: 8Gi }
