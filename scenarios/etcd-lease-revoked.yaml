# The leader hangs in a sync of its log, and the others elect a new one, with which clients go on renewing
# their leases. The old leader misses those renewals. It lets the leases expire, and revokes them when it wakes.
# Reported as etcd-io/etcd#15247.
system: etcd
version: v3.5.5
workload: lease
rate: 60
steps:
  - wait: 2s
  # Longer than the leases' term of 5 s.
  - slow-disk: {nodes: leader, hang: true}
    for: 7s
  - wait: 1s
expect: lease
control:
  version: v3.7.4
