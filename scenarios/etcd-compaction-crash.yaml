# A compaction at a final delete drops the newest revision before it notes that it has finished.
# A crash in between takes the member's revision back. The gap opens only after a full batch of 1,000 revisions.
# Reported as etcd-io/etcd#17780.
system: etcd
version: v3.5.0
workload: none
steps:
  - write-keys: 998
  - put: a
  - delete: a
    id: last
  # The first commit notes that the compaction is due, and the second ends the batch.
  - crash-at: {nodes: follower, at: backend.ForceCommit, return: true, nth: 2}
    id: crash
    as: crashed
    for: 10ms
    background: true
  - compact: {at: last, via: leader}
    when: {after: crash, part: arm}
  - wait: {after: crash, views: settled}
  - get: {key: a, via: crashed}
expect: linearizability
control:
  version: v3.7.4
