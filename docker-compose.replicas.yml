# Two replicas on one Redis, published on ports 8484 and 8485:
#   docker compose -f docker-compose.yml -f docker-compose.replicas.yml up -d
# Each is a service with a port of its own, since replicas that share a range of ports can be given the same one.
services:
  pleat-2:
    extends:
      file: docker-compose.yml
      service: pleat
    ports: !override
      - 127.0.0.1:${PLEAT_SECOND_PORT:-8485}:8484
    networks: !override
      default:
        aliases: [pleat]
      store:
