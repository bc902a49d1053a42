# An ordinary Compose file: three etcd members from Debian's packages.
#
#   docker compose build
#   docker compose up                 runs it, as ever
#   sunder run docker-compose.yml     checks that it survives faults
#   sunder run stale-reads.yaml       also checks what clients read

x-member: &member
  image: ${IMAGE:-sunder-example-etcd}
  build: .
  restart: on-failure
  healthcheck:
    test: [CMD, etcdctl, endpoint, health]
    interval: 2s
    timeout: 6s

x-settings: &settings
  ETCD_DATA_DIR: /var/lib/etcd/data
  ETCD_INITIAL_CLUSTER: alpha=http://alpha:2380,beta=http://beta:2380,gamma=http://gamma:2380
  ETCD_INITIAL_CLUSTER_TOKEN: not-for-the-logs
  ETCD_LISTEN_CLIENT_URLS: http://0.0.0.0:2379
  ETCD_LISTEN_PEER_URLS: http://0.0.0.0:2380

services:
  alpha:
    <<: *member
    command: --name alpha --initial-advertise-peer-urls http://alpha:2380 --advertise-client-urls http://alpha:2379
    environment: *settings
    volumes: [alpha:/var/lib/etcd]
    ports: ["127.0.0.1::2379"]
  beta:
    <<: *member
    command: --name beta --initial-advertise-peer-urls http://beta:2380 --advertise-client-urls http://beta:2379
    environment: *settings
    volumes: [beta:/var/lib/etcd]
  gamma:
    <<: *member
    command: --name gamma --initial-advertise-peer-urls http://gamma:2380 --advertise-client-urls http://gamma:2379
    environment: *settings
    volumes: [gamma:/var/lib/etcd]

volumes:
  alpha:
  beta:
  gamma:
