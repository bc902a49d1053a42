# A follower that is cut off answers serializable reads with overwritten values.
format: 1
name: stale-read
system: etcd
version: v3.7.4
nodes: 3
set: {read: serializable}
workload: register
concurrency: 3
rate: 10
seed: 584770550
steps:
  - partition: follower
    when: 500ms
    for: 3s
expect: linearizability
control:
  set: {read: linearizable}
