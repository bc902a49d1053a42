# etcd's runbook for disaster recovery, under load: save a snapshot, lose the quorum, and restore every member from it.
# Then the same snapshot founds a cluster on new machines. It should pass.
system: etcd
workload: [register, set]
steps:
  - {backup: leader, id: nightly, when: 2s}
  - {lose-majority: majority, when: 2s}
  - restore: nightly
  - {backup: follower, id: move, when: 2s}
  - {restore: {from: move, into: new}, when: 1s}
  - wait: 2s
