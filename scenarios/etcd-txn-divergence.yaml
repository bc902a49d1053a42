# A transaction puts one key and reads another at a compacted revision. The member that was asked
# turns it down. The others skip the read and apply the put, so the members differ for good.
# Reported as etcd-io/etcd#18667.
system: etcd
version: v3.5.0
workload: none
steps:
  - put: a
    id: first
  - put: a
    id: second
  - compact: second
  - txn: {put: b, get: a, at: first}
expect: replicas-agree
control:
  version: v3.7.4
