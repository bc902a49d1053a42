# Stale reads return overwritten values: briefly on any follower, and for long on a leader that is cut off.
# Consul means them to. The scenario shows that sunder sees it.
system: consul
set:
  read: stale
  autopilot.cleanup_dead_servers: false   # or the cut also brings on the bug of consul-stuck-leaving
steps:
  - partition: leader
    when: 2s
    for: 20s
expect: linearizability
control:
  set: {read: consistent}
