FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends etcd-server etcd-client && rm -rf /var/lib/apt/lists/*
USER etcd
VOLUME /var/lib/etcd
ENTRYPOINT ["etcd"]
