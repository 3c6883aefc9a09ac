# Onlooker with PostgreSQL and Redis. docs/deployment.md says what to put in .env.
name: onlooker

x-onlooker: &onlooker
  image: onlooker
  pull_policy: never
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://onlooker:${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}@postgres/onlooker
    REDIS_URL: redis://redis/0
    ONLOOKER_SECRET_KEY: ${ONLOOKER_SECRET_KEY:?Set ONLOOKER_SECRET_KEY}
    ONLOOKER_HOSTS: ${ONLOOKER_DOMAIN:-}
    ONLOOKER_BEHIND_HTTPS_PROXY: ${ONLOOKER_DOMAIN:+1}
    ONLOOKER_MODEL_TIMEOUT_S: ${ONLOOKER_MODEL_TIMEOUT_S:-1800}
    ONLOOKER_LIBRARY_URL: ${ONLOOKER_LIBRARY_URL:-}
    ONLOOKER_LLM_URL: ${ONLOOKER_LLM_URL:-}
    ONLOOKER_LLM_KEY: ${ONLOOKER_LLM_KEY:-}
    ONLOOKER_LLM_CONCURRENCY: ${ONLOOKER_LLM_CONCURRENCY:-4}
    ONLOOKER_LLM_MAX_REQUESTS: ${ONLOOKER_LLM_MAX_REQUESTS:-20000}
    ONLOOKER_LLM_RETRIES: ${ONLOOKER_LLM_RETRIES:-6}
    ONLOOKER_LLM_TIMEOUT_S: ${ONLOOKER_LLM_TIMEOUT_S:-120}
  # A language model's server on the host is reached by this name, on Linux too.
  extra_hosts: ["host.docker.internal:host-gateway"]
  volumes: ["media:/data"]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-worker-health: &worker-health
  test: ["CMD-SHELL", "find /tmp/healthy -mmin -1 | grep -q ."]
  interval: 20s
  start_period: 60s

services:
  # It builds the image that the others use.
  migrate:
    <<: *onlooker
    build:
      context: .
      args:
        EXTRAS: ${EXTRAS-neural}
    pull_policy: build
    command: onlooker migrate --no-input
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }

  web:
    <<: *onlooker
    command: onlooker serve --no-workers --host 0.0.0.0 --port 8000 --web-processes ${WEB_PROCESSES:-2}
    ports: ["127.0.0.1:${PORT:-8000}:8000"]
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
      interval: 10s
      start_period: 60s

  # Models and reports.
  short-worker:
    <<: *onlooker
    command: onlooker worker short --health-file /tmp/healthy
    healthcheck: *worker-health

  # Training, fitting and simulation.
  long-worker:
    <<: *onlooker
    command: onlooker worker long --health-file /tmp/healthy
    healthcheck: *worker-health

  # Clips, which would otherwise wait for those.
  clips-worker:
    <<: *onlooker
    command: onlooker worker clips --health-file /tmp/healthy
    healthcheck: *worker-health

  # Language models, which spend their time waiting for a server.
  language-worker:
    <<: *onlooker
    command: onlooker worker language --health-file /tmp/healthy
    healthcheck: *worker-health

  postgres:
    image: postgres:17
    restart: unless-stopped
    # Its log would otherwise quote a statement that failed, with any token or platform id in it.
    command: postgres -c log_min_error_statement=panic -c log_error_verbosity=terse
    environment:
      POSTGRES_USER: onlooker
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, which is closed while a new database is being set up.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "onlooker"]
      interval: 5s

  # Keeps nothing: jobs are in the database, and Redis only wakes the workers.
  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

  https:
    image: caddy:2
    profiles: [https]
    restart: unless-stopped
    environment:
      # Compose checks every service's variables, so this one cannot be made required.
      ONLOOKER_DOMAIN: ${ONLOOKER_DOMAIN:-localhost}
    ports: ["80:80", "443:443", "443:443/udp"]
    volumes: ["./Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]
    depends_on:
      web: { condition: service_healthy }

volumes:
  media:
  database:
  certificates:
