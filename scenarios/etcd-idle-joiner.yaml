# A new member of an idle cluster is sent a snapshot, which does not advance its applied index. It then
# thinks itself over 5,000 entries behind, refuses its own first request, and never serves.
# Found by the join that ends every run.
system: etcd
workload: none
steps:
  - write-keys: {count: 6000, within: 3m}
    id: backlog
require: [applied snapshot]
expect: can-join
control:
  # The same snapshot, at an index below that limit.
  set: {snapshot-catchup-entries: 100}
  replace:
    - write-keys: 600
      id: backlog
