# Neo4j, Redis, the web app and workers. docs/deployment.md says how to start it.
name: scenestore

x-settings: &settings
  SCENESTORE_HOME: /store
  SCENESTORE_NEO4J_URI: bolt://neo4j:7687
  SCENESTORE_NEO4J_PASSWORD: ${NEO4J_PASSWORD:?Set it in .env, for example to the output of openssl rand -hex 24}
  SCENESTORE_BROKER: redis://:${REDIS_PASSWORD:?Set it in .env, for example to the output of openssl rand -hex 24}@redis:6379/0

x-scenestore: &scenestore
  build: .
  init: true
  restart: unless-stopped
  environment: *settings
  volumes:
    - type: bind
      source: ${ARCHIVE:?Set it in .env to the folder of photos}
      target: /photos
      read_only: true
      bind:
        create_host_path: false
    # Words, rules and uploads, which the workers must see as the web app does; and the search index.
    - store:/store
    - models:/cache
  depends_on:
    neo4j:
      condition: service_healthy
    redis:
      condition: service_healthy

x-worker: &worker
  <<: *scenestore
  command: [scenestore, worker]
  stop_grace_period: 1m
  healthcheck:
    # A worker's name starts with its host's, and it writes to the store every 3 s, even while its models load.
    test:
      - CMD-SHELL
      - >-
        scenestore cypher --param host="\"$$(hostname)-\"" "MATCH (w:Worker) WHERE w.id STARTS WITH \$$host
        AND w.state <> 'stopped' AND timestamp() - w.seen < 30000 RETURN 'alive' AS state" | grep -q alive
    interval: 1m
    timeout: 30s
    start_period: 1m

services:
  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    stop_grace_period: 2m
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?}
      NEO4J_server_memory_heap_max__size: ${NEO4J_HEAP:-2g}
      NEO4J_server_memory_pagecache_size: ${NEO4J_PAGE_CACHE:-2g}
      NEO4J_server_http_enabled: "false"
      NEO4J_dbms_usage__report_enabled: "false"
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD-SHELL, 'cypher-shell -u neo4j -p "$${NEO4J_AUTH#*/}" "RETURN 1"']
      interval: 30s
      timeout: 20s
      start_period: 5m

  # It saves nothing, since an ingest sends again whatever Redis loses.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?}", --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 10s
      timeout: 5s

  web:
    <<: *scenestore
    command: [scenestore, serve, /photos, --watch, --host, 0.0.0.0, --port, "8765", --no-browser]
    environment:
      <<: *settings
      SCENESTORE_TOKEN: ${SCENESTORE_TOKEN:-}
    ports:
      - 127.0.0.1:${WEB_PORT:-8765}:8765
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8765/api/health')"]
      interval: 30s
      timeout: 10s
      start_period: 2m

  worker:
    <<: *worker
    deploy:
      replicas: ${CPU_WORKERS:-1}

  # Each sees every GPU, and takes one that no other has.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
    environment:
      <<: *settings
      SCENESTORE_DEVICE: cuda
    deploy:
      replicas: ${GPU_WORKERS:-1}
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: all
              capabilities: [gpu]

volumes:
  graph:
  store:
  models:
