# A compaction at the revision of a delete drops that delete, and a watch from there never sees it.
# Reported as etcd-io/etcd#18089.
system: etcd
version: v3.5.0
workload: none
steps:
  - put: a
  - put: a
  - delete: a
    id: deletion
  - put: b
  - compact: deletion
    as: compacted
  - watch: {from: deletion, via: compacted}
    id: watcher
  - catch-up: watcher
expect: watch
control:
  version: v3.7.4
