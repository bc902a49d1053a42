# By default Redis syncs its log once a second, and acknowledges writes before that.
# The power goes twice, since one cut could come just after a sync.
system: redis-sentinel.yaml
nodes: 1
workload: set
steps:
  - power-loss: {nodes: n1, lose: all}
    when: 2500ms
    for: 500ms
  - power-loss: {nodes: n1, lose: all}
    when: 2500ms
    for: 500ms
expect: set
control:
  set: {appendfsync: always}
