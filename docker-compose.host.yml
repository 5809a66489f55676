# For Linux, where a model server on the host listens on 127.0.0.1 and a bridged container cannot reach it:
#   docker compose -f docker-compose.yml -f docker-compose.host.yml up -d
services:
  pleat:
    network_mode: host
    networks: !reset []
    ports: !reset []
    extra_hosts: !reset []
    environment:
      PLEAT_HOST: 127.0.0.1
      PLEAT_PORT: ${PLEAT_PORT:-8484}
      # Left empty, Pleat looks for Ollama, LM Studio and llama.cpp on their usual ports.
      PLEAT_UPSTREAM: ${PLEAT_UPSTREAM:-}
      PLEAT_REDIS_URL: redis://127.0.0.1:${PLEAT_REDIS_PORT:-8479}

  redis:
    ports:
      - 127.0.0.1:${PLEAT_REDIS_PORT:-8479}:6379
