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
    id: backlog
  - put: {key: a, via: leader}
  - heal: cut
  - catch-up: watcher
require: [applied snapshot]
expect: watch
control:
  version: v3.7.4
  # The same snapshot, with fewer keys. Past 5,000 entries the final join can meet another bug of
  # etcd: a new member that is sent a snapshot by an idle cluster refuses its own first request.
  set: {snapshot-catchup-entries: 100}
  replace:
    - write-keys: {count: 600, via: leader}
      id: backlog
