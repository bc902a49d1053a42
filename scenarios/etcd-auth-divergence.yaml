# A new member that is sent a snapshot does not load the users' permissions from it. It denies every user
# but root, and skips their writes in the log. The member is that of the join that ends every run.
# Reported as etcd-io/etcd#14571.
system: etcd
version: v3.5.5
secure: true
set: {snapshot-count: 20}
workload: users
rate: 40
steps:
  - wait: 3s
  # A member that restarts forgets its log up to its last snapshot, so a newcomer must be sent one.
  - kill: all
    for: 100ms
require: [applied snapshot]
expect: [access, replicas-agree]
control:
  version: v3.7.4
