name: statefuse

services:
  hub:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      STATEFUSE_STORE: postgresql://statefuse@postgres/statefuse
      STATEFUSE_TOKEN: ${STATEFUSE_TOKEN:?set it to the root token}
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it to the password of the database}
    ports:
      - 127.0.0.1:8750:8750
    depends_on:
      postgres:
        condition: service_healthy
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: statefuse
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to the password of the database}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, as the server that sets the database up answers on the socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, statefuse]
      interval: 2s
      start_period: 60s
    restart: unless-stopped

volumes:
  postgres:
