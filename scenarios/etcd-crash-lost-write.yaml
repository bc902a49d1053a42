# A lone member acknowledges a write while another goroutine has yet to add it to the log.
# A crash there loses the write.
# Reported as etcd-io/etcd#14370.
system: etcd
version: v3.5.0
nodes: 1
workload: set
steps:
  - crash-at: {nodes: n1, at: WAL.Save, nth: 20, hold: 10ms}
    for: 10ms
  - crash-at: {nodes: n1, at: WAL.Save, nth: 20, hold: 10ms}
    when: {views: settled}
    for: 10ms
  - crash-at: {nodes: n1, at: WAL.Save, nth: 20, hold: 10ms}
    when: {views: settled}
    for: 10ms
expect: set
control:
  version: v3.7.4
