ARG NODE_VERSION=26

FROM node:${NODE_VERSION}-slim AS build
WORKDIR /app
# Without scripts, since `prepare` is the build and the source is not here yet.
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:${NODE_VERSION}-slim
ENV NODE_ENV=production PLEAT_HOST=0.0.0.0 PLEAT_PORT=8484 PLEAT_DATA_DIR=/data HF_HUB_CACHE=/data/models
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
COPY config config
COPY examples examples
RUN install -d -o node -g node -m 700 /data
# The image's `node` user, by number so that Kubernetes can tell that it is not root.
USER 1000:1000
VOLUME /data
EXPOSE 8484
HEALTHCHECK --interval=15s --timeout=5s --start-period=15s \
  CMD ["node", "-e", "fetch(`http://127.0.0.1:${process.env.PLEAT_PORT}/healthz`).then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["node", "dist/cli/main.js"]
