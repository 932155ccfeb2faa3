# From the repository's root: docker build -f deploy/Dockerfile --target bot .

FROM node:24-bookworm-slim AS build
WORKDIR /source
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm pack --pack-destination /tmp && tar -xzf /tmp/crewline-*.tgz -C /opt \
  && npm prune --omit=dev --ignore-scripts && mv node_modules /opt/package/

FROM node:24-bookworm-slim AS base
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/package /opt/crewline
RUN chmod +x /opt/crewline/dist/cli/main.js && ln -s /opt/crewline/dist/cli/main.js /usr/local/bin/crewline
WORKDIR /home/node
ENTRYPOINT ["crewline"]

FROM base AS daemon
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap openssh-client procps \
  && rm -rf /var/lib/apt/lists/*
# Add your projects' toolchains here.
ARG AGENT_CLIS="@anthropic-ai/claude-code @openai/codex"
RUN npm install --global $AGENT_CLIS
USER node
CMD ["daemon"]

FROM base AS bot
USER node
ENV CREWLINE_HOST=0.0.0.0 CREWLINE_CONFIG=/etc/crewline/crewline.yaml
EXPOSE 7420
HEALTHCHECK --start-period=60s CMD ["node", "-e", "fetch('http://127.0.0.1:7420/healthz').then(({ ok }) => process.exit(+!ok))"]
CMD ["bot"]
