# A defragmentation runs out of room, and the member dies of a nil pointer at its next write.
# Reported as etcd-io/etcd#18810.
system: etcd
version: 3.5.5
workload: none
steps:
  - write-keys: 200
  - {disk-full: {nodes: follower, size: 160MiB}, as: full, id: fill, when: 1s}
  - defragment: {node: full, may-fail: true}
  - put: {key: a, via: leader}
  - wait: 2s
  - heal: fill
expect: no-unplanned-exit
control: {version: 3.5.21}
