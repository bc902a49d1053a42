# A new member of an idle cluster is sent a snapshot, which does not advance its applied index. It then
# thinks itself over 5,000 entries behind, refuses its own first request, and never serves.
# Left to chance, that request often gets in just before the snapshot, and cures the member. So it is held back here.
system: etcd
workload: none
steps:
  - write-keys: {count: 6000, within: 3m}
    id: backlog
  - stall-at: {nodes: n4, at: publishV3, hold: 3s}
    id: hold
    background: true
  - join: 1
    when: {after: hold, part: arm}
    must: succeed
require: [applied snapshot]
expect: [must-succeed, every-node-serves]
control:
  # The same snapshot, at an index below that limit.
  set: {snapshot-catchup-entries: 100}
  replace:
    - write-keys: 600
      id: backlog
