# A leader that is cut off and deposed answers stale reads with overwritten values.
# Consul means it to. The scenario shows that sunder sees it.
system: consul
set: {read: stale}
steps:
  - partition: leader
    when: 2s
    for: 25s
expect: linearizability
control:
  set: {read: consistent}
