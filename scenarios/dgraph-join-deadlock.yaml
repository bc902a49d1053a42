# The leader's answer to the first joiner is late. The joiner gives up after a second, but the
# group already counts it: one vote of two is no quorum, so no retry and no later join succeeds.
# Reported as dgraph-io/dgraph#2145.
system: dgraph
version: v1.0.4
nodes: {server: 5, zero: 1}
boot: [n1, n6]
workload: none
steps:
  - wait: {member: n1, is: leader}
  - delay: {from: n1, to: [n2, n3, n4, n5], by: 1.5s}
    id: slow
  - start: n2
  - wait: {log: Calling JoinCluster, delay: 4s}
  - heal: slow
  - start: n3
    when: 2s
  - start: n4
    when: 2s
  - start: n5
    when: 2s
require: Calling JoinCluster
expect: every-node-serves
control:
  version: v1.0.7
