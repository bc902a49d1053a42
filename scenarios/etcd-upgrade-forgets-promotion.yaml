# Two learners are promoted on 3.5. The upgrade to 3.6 takes them for learners again, and exits since that is too many.
# Reported as etcd-io/etcd#19557, for promotions made on 3.5.1 to 3.5.19.
system: etcd
version: 3.5.5
nodes: 1
workload: none
steps:
  - join: {role: learner}
  - promote: learner
  - join: {role: learner}
  - promote: learner
  - upgrade: 3.6.12
expect: no-unplanned-exit
control: {version: 3.5.21}
