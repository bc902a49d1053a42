# Findings that do not fail the nightly workflow. docs/campaigns.md gives the format.
known:
  - signature: consul/no-stuck-member/stuck-leaving
    versions: [v1.9, v1.14]
    reason: A server stays leaving after a partition (hashicorp/consul#13379; consul-stuck-leaving).
  - fingerprint: consul/every-node-serves/stopped-serving/raft-leader-not-found-in-server-lookup-mapping
    versions: [v1.14]
    reason: Servers cannot find a leader that took a lost server's address (hashicorp/consul#21785; consul-leader-lookup).
  - fingerprint: etcd/can-join/admitted-not-serving/cannot-connect
    versions: [v3.6, v3.7]
    reason: A member that joins an idle cluster by a snapshot refuses its own first request (etcd-idle-joiner).
  - signature: etcd/lease/revoked-early
    versions: [v3.7]
    reason: A leader that wakes from a long pause revokes leases that were renewed (etcd-lease-paused-leader).
