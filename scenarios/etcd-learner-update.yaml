# After a learner's peer URL is updated, every member lists it as a voter, which it is not.
# Reported as etcd-io/etcd#21694.
system: etcd
version: v3.5.0
steps:
  - join: {role: learner}
    as: newcomer
  - update-address: newcomer
expect: roster
control:
  version: v3.7.4
