# Postgres, a bot and a daemon. docs/operations.md says what goes in .env and config/ beside this file.
name: crewline

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: crewline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it in .env, in letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, crewline]
      interval: 5s

  bot:
    build: { context: .., dockerfile: deploy/Dockerfile, target: bot }
    restart: unless-stopped
    init: true
    depends_on:
      postgres: { condition: service_healthy }
    env_file: .env
    environment:
      DATABASE_URL: postgres://crewline:${POSTGRES_PASSWORD}@postgres/crewline
      CREWLINE_URL: ${CREWLINE_URL:-http://127.0.0.1:7420}
    ports: ["127.0.0.1:7420:7420"]
    # A folder, because an editor replaces the file, and a mounted file would stay the old one.
    volumes: ["./config:/etc/crewline:ro", bot:/home/node]
    networks: [default, database]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # It gets no platform credential, and cannot reach the database.
  daemon:
    build: { context: .., dockerfile: deploy/Dockerfile, target: daemon }
    restart: unless-stopped
    init: true
    hostname: compose
    stop_grace_period: 60s
    environment:
      CREWLINE_URL: http://bot:7420
      CREWLINE_DAEMON_TOKEN: ${CREWLINE_DAEMON_TOKEN:?Set it in .env}
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    volumes: [daemon:/home/node]
    cap_drop: [ALL]
    # Docker's defaults forbid what bubblewrap needs: user namespaces, mounts and a new /proc.
    security_opt: ["no-new-privileges:true", seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

networks:
  database: { internal: true }

volumes:
  database:
  bot:
  daemon:
