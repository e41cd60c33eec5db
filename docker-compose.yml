# A lab's service. docs/operations.md says how to start it, and what goes in .env.
name: gclab

x-gclab: &gclab
  build:
    context: .
    target: cpu
    args:
      TORCH_INDEX: ${TORCH_INDEX:-}
  init: true
  restart: unless-stopped
  volumes:
    - data:/data
    - /tmp # on disk, since archives are unpacked there
  read_only: true
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

x-environment: &environment
  GCLAB_DATABASE_URL: postgresql://gclab@postgres:5432/gclab
  PGPASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
  GCLAB_BROKER_URL: redis://:${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}@redis:6379/0
  OMP_NUM_THREADS: ${GCLAB_WORKER_CORES:-2}

x-settings: &settings
  - path: .env # for any other GCLAB_ variable
    required: false

x-worker-health: &worker-health
  test: [CMD, gclab, worker, --check]
  interval: 60s
  timeout: 30s
  start_period: 60s

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gclab
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put POSTGRES_PASSWORD in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gclab]
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that must last.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Put REDIS_PASSWORD in .env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

  migrate:
    <<: *gclab
    command: [migrate]
    restart: "no"
    environment: *environment
    depends_on:
      postgres:
        condition: service_healthy

  api:
    <<: *gclab
    command: [serve, --no-worker, --host, 0.0.0.0, --port, "8000"]
    environment: *environment
    env_file: *settings
    ports:
      - ${GCLAB_PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 30s

  worker:
    <<: *gclab
    command: [worker, --device, cpu]
    environment: *environment
    env_file: *settings
    healthcheck: *worker-health
    deploy:
      replicas: ${GCLAB_WORKERS:-2}

  gpu-worker:
    <<: *gclab
    profiles: [gpu]
    build:
      context: .
      target: cuda
      args:
        TORCH_INDEX: ${TORCH_CUDA_INDEX:-}
    command: [worker, --device, cuda] # each takes a card that no other has
    environment: *environment
    env_file: *settings
    healthcheck: *worker-health
    deploy:
      replicas: ${GCLAB_GPU_WORKERS:-1}
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  data:
  database:
