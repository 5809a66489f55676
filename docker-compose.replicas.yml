# Two replicas on one Redis, published on ports 8484 and 8485:
#   docker compose -f docker-compose.yml -f docker-compose.replicas.yml up -d
services:
  pleat:
    deploy:
      replicas: 2
    ports: !override
      - 127.0.0.1:8484-8485:8484
