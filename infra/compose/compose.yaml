# An S3 server, a Ray head and its workers on one machine. docs/deployment.md has the steps.
name: crowdseg

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?run infra/compose/make-env first}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?run infra/compose/make-env first}

x-node: &node
  image: crowdseg:0.1.0
  pull_policy: never
  init: true
  shm_size: 2gb # Ray's object store
  restart: unless-stopped
  environment:
    <<: *keys
    AWS_ENDPOINT_URL: http://s3:8333
    AWS_DEFAULT_REGION: us-east-1
    AWS_EC2_METADATA_DISABLED: "true"
    RAY_AUTH_MODE: token
    RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?run infra/compose/make-env first}

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1 # its other services take no password, so they stay inside the container
      - -ip.bind=127.0.0.1
      - -master.telemetry=false
      - -master.volumePreallocate=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *keys
    restart: unless-stopped
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["objects:/data"]

  buckets:
    <<: *node
    depends_on: [s3]
    restart: on-failure # until the server is up
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"recordings", "results"} - {b["Name"] for b in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)

  head:
    <<: *node
    # No tasks here: the head runs the job's driver, which must not be short of memory.
    command: ray start --block --head --num-cpus=0 --dashboard-host=0.0.0.0 --object-store-memory=500000000
    ports: ["127.0.0.1:8265:8265"]

  worker:
    <<: *node
    depends_on: [head]
    command: ray start --block --address=head:6379 --num-cpus=${WORKER_CORES:-2} --object-store-memory=1000000000
    deploy:
      replicas: ${WORKERS:-2}

volumes:
  objects:
