# With unsafe-no-fsync, a loss of power on every node takes acknowledged writes with it.
# etcd warns of that. The scenario shows that sunder sees it; a kill alone loses nothing.
system: etcd
workload: set
set: {unsafe-no-fsync: true}
steps:
  # The kernel has written the first seconds back, so the members come up again with old data.
  # A cut just after a write-back loses nothing, so write-backs are rare. A member that comes back
  # with a longer log than the new leader's may never serve again.
  - power-loss: {nodes: all, lose: all, write-back: 10s}
    when: 11s
    for: 1s
  - wait: 3s
expect: set
control:
  set: {unsafe-no-fsync: false}
