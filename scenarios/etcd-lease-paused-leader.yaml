# A leader is paused for longer than the term of leases that clients go on renewing with its successor. On waking,
# it finds them expired, and passes its revokes on. The check that mended etcd-io/etcd#15247 is skipped after
# a recent Raft tick, and a process that wakes has one at once. That is a race, so five leaders are paused in turn.
system: etcd
workload: lease
rate: 60
steps:
  - wait: 2s
  - {pause: leader, for: 7s, id: first}
  - wait: 2s
  - {pause: leader, for: 7s, id: second}
  - wait: 2s
  - {pause: leader, for: 7s, id: third}
  - wait: 2s
  - {pause: leader, for: 7s, id: fourth}
  - wait: 2s
  - {pause: leader, for: 7s, id: fifth}
expect: lease
control:
  replace:
    - {pause: follower, for: 7s, id: first}
    - {pause: follower, for: 7s, id: second}
    - {pause: follower, for: 7s, id: third}
    - {pause: follower, for: 7s, id: fourth}
    - {pause: follower, for: 7s, id: fifth}
