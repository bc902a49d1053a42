# Four servers join at once. Raft drops a change of members while another is pending, and a joiner
# whose change was dropped waits for it for ever. The bug came with commit 807976c, which cured
# dgraph-join-deadlock: pass a build of it with --binary. v1.0.4 itself deadlocks here.
# Reported as dgraph-io/dgraph#2286.
system: dgraph
version: v1.0.4
nodes: {server: 5, zero: 1}
boot: [n1, n6]
workload: none
steps:
  - wait: {member: n1, is: leader}
  - delay: {from: n1, to: [n2, n3, n4, n5], by: 1.5s}
    id: slow
  - start: [n2, n3, n4, n5]
  - wait: {log: Calling JoinCluster, delay: 8s}
  - heal: slow
require: Calling JoinCluster
expect: every-node-serves
control:
  version: v1.0.7
