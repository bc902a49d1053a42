# A node is replaced, and gossip never quite forgets it. Once its successor is decommissioned, the dead
# node owns its tokens again, and no new node can join.
# Reported as scylladb/scylla-operator#1241 and scylladb/scylladb#14991.
# This scenario has not been run against a real server.
system: scylla
version: v5.2.0
nodes: 3
steps:
  - replace: n3
    as: successor
  # Upstream's reproducer waits 6 s and 18 s, on a server whose gossip quarantine is a sixth as long.
  - wait: 36s
  - restart: n2
  - wait: 108s
  - drain: successor
    when: {views: settled}
  - decommission: successor
    when: {views: settled}
expect: [no-resurrection, can-join]
control:
  version: v6.2.3   # Raft, not gossip, decides who owns tokens
