# A cluster with a learner loses its quorum, and is forced to go on from one voter. The learner is still a member.
# etcd drops the members that its last snapshot lists as voters, and forgets the learners there.
# Reported as etcd-io/etcd#20893, and fixed by #20896.
system: etcd
version: 3.5.21
set: {snapshot-count: 2}
workload: none
steps:
  - join: {role: learner}
  - write-keys: 10
  - lose-majority: majority
  - recover: {}
expect: roster
control: {version: 3.7.4}
