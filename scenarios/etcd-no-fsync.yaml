# With unsafe-no-fsync, a loss of power on every node takes acknowledged writes with it.
# etcd warns of that. The scenario shows that sunder sees it; a kill alone loses nothing.
system: etcd
workload: set
set: {unsafe-no-fsync: true}
steps:
  # The kernel has written the first seconds back, so the members come up again with old data.
  - power-loss: {nodes: all, lose: all, write-back: 3s}
    when: 5s
    for: 1s
  - wait: 3s
expect: set
control:
  set: {unsafe-no-fsync: false}
