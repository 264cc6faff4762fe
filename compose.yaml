# Put DATABASE_PASSWORD=<letters and digits> and any NAKUP_* settings in a file named .env, then:
#   docker compose up -d                     the site and one worker on MariaDB
#   docker compose --profile cluster up -d   also Redis and four more workers; .env then needs
#                                            NAKUP_BROKER_URL=redis://redis:6379/0
name: nakup

x-nakup: &nakup
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 60s
  env_file: .env
  environment:
    NAKUP_DATABASE_URL: mysql://nakup:${DATABASE_PASSWORD:?set it in .env}@database/nakup
  volumes: [data:/data]
  depends_on:
    database: { condition: service_healthy }

services:
  database:
    image: mariadb:10.11
    restart: unless-stopped
    command: [--innodb-buffer-pool-size=1G, --max-allowed-packet=64M]
    environment:
      MARIADB_DATABASE: nakup
      MARIADB_USER: nakup
      MARIADB_PASSWORD: ${DATABASE_PASSWORD:?set it in .env}
      MARIADB_RANDOM_ROOT_PASSWORD: "1"
    volumes: [database:/var/lib/mysql]
    healthcheck:
      test: [CMD, healthcheck.sh, --connect, --innodb_initialized]
      interval: 5s
      retries: 30

  web:
    <<: *nakup
    command: [serve]
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *nakup
    command: [worker]

  redis:
    profiles: [cluster]
    image: redis:7.2
    restart: unless-stopped
    # It holds nothing worth saving: the database says what work is left.
    command: [redis-server, --save, ""]

  crawler:
    <<: *nakup
    profiles: [cluster]
    command: [worker, --only, crawl]
    deploy: { replicas: 2 }

  parser:
    <<: *nakup
    profiles: [cluster]
    command: [worker, --only, parse]
    deploy: { replicas: 2 }

volumes:
  data:
  database:
