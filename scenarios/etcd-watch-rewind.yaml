# A follower falls so far behind that it is sent a snapshot. Its watches then start over, and
# repeat what they had delivered.
# Reported as etcd-io/etcd#15271.
system: etcd
version: v3.5.0
set: {snapshot-count: 100}
workload: none
steps:
  - watch: {via: follower}
    id: watcher
    as: watched
  - put: a
  - put: b
  - catch-up: watcher
  # Resets, because packets that are only dropped arrive after the heal, and no snapshot is needed.
  - partition: {cut: watched, by: reset}
    id: cut
  # The leader keeps 5,000 entries for followers that lag.
  - write-keys: {count: 6000, via: leader, within: 3m}
  - put: {key: a, via: leader}
  - heal: cut
  - catch-up: watcher
require: [applied snapshot]
expect: watch
control:
  version: v3.7.4
