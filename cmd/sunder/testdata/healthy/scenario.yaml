format: 1
name: healthy
system: etcd
version: v3.7.4
nodes: 3
workload: [register, watch]
concurrency: 3
rate: 10
seed: 1
steps:
  - kill: follower
    when: 1s
    for: 1s
