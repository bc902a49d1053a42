# A new server takes a dead one's address and becomes the leader. The others can no longer find it.
# Reported as hashicorp/consul#21785.
system: consul
steps:
  - lose: follower
    as: dead
  - join: {address: dead}
    id: join
    as: newcomer
  - wait: {member: newcomer, is: voter}
  - wait: {member: dead, is: down}
  - move-leader: newcomer
expect: every-node-serves
control:
  replace:
    - join: 1
      id: join
      as: newcomer
