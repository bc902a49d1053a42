# A follower that is cut off answers serializable reads with overwritten values.
# etcd means it to. The scenario shows that sunder sees it.
system: etcd
set: {read: serializable}
steps:
  - partition: follower
    when: 1s
    for: 4s
expect: linearizability
control:
  set: {read: linearizable}
