# One of five members is down. A new learner is refused, although there is a quorum and a learner has no vote.
# Reported as etcd-io/etcd#21640.
system: etcd
version: 3.5.21
nodes: 5
workload: none
steps:
  - kill: follower
  - join: {role: learner}
    must: succeed
expect: must-succeed
control: {version: 3.6.12}
