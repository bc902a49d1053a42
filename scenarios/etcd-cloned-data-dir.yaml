# A copy of a follower's disk, started across a partition, gives both sides a quorum.
# This is an operator's error, and etcd cannot notice it.
system: etcd
steps:
  - pick: follower
    as: original
    when: 1s
  - partition: [leader, original]
  - clone: {of: original, what: data, same-name: true}
    id: clone
  - wait: 8s
expect: [unique-identity, linearizability]
control:
  skip: clone
