# A member notes an entry as applied before it applies it, and a timer can commit that note alone.
# After a crash the member skips the entry, and differs from the others for good.
# Reported as etcd-io/etcd#13766.
system: etcd
version: v3.5.0
workload: register
# The timer commits only if an earlier write is pending, so one crash may miss.
steps:
  - crash-at: {nodes: follower, at: applierV3backend.Put, nth: 10, hold: 250ms}
    for: 10ms
  - crash-at: {nodes: follower, at: applierV3backend.Put, nth: 10, hold: 250ms}
    when: {views: settled}
    for: 10ms
  - crash-at: {nodes: follower, at: applierV3backend.Put, nth: 10, hold: 250ms}
    when: {views: settled}
    for: 10ms
  - crash-at: {nodes: follower, at: applierV3backend.Put, nth: 10, hold: 250ms}
    when: {views: settled}
    for: 10ms
expect: replicas-agree
control:
  version: v3.7.4
