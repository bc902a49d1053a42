# A node is replaced, and gossip never quite forgets it. Once its successor is decommissioned, the dead
# node owns its tokens again, and no new node can join.
# Reported as scylladb/scylla-operator#1241 and scylladb/scylladb#14991.
#
# A node that hears of the replaced one keeps its state for 61 s, and then ignores it for 61 s. Nodes that
# do so in step all forget it. Here they are put out of step, so that one of them always has it to pass on.
system: scylla
version: v5.2.0
nodes: 3
steps:
  - replace: n3
    as: successor
  # n2 hears of n3 again, half a turn after n1.
  - restart: n2
    id: stagger
    when: 20s
  # n1 has just dropped n3. The successor comes back, and hears of it from n2.
  - wait: {log: gossip quarantine over, on: n1, delay: 3s}
  - drain: successor
  # n1 has just heard of n3 from the successor. When n2 hears of it from n1, nobody owns its tokens.
  - wait: {log: gossip quarantine over, on: n1, delay: 5s}
  - decommission: successor
expect: [no-resurrection, can-join]
control:
  skip: [stagger]
