# A week of routine maintenance, which has brought a replaced node back to life in other systems.
# Here it is expected to pass.
system: etcd
nodes: 4
steps:
  - drain: follower
    id: drain
  - replace: follower
    as: successor
    when: {views: settled}
  - restart: follower
    when: {views: settled}
  - decommission: successor
    when: {views: settled}
  - join: 1
    when: {views: settled}
control:
  skip: drain
