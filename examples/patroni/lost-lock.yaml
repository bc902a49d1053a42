# The primary loses etcd alone. It still reaches its standbys and its clients, and must step down by itself.
system: patroni.yaml
steps:
  - {partition: {cut: leader, from: all etcd}, when: 2s}
  - wait: {log: promoted self to leader, within: 2m}
  - wait: 3s
