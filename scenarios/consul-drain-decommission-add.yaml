# A week of routine maintenance, which has brought a replaced node back to life in other systems.
# Here it is expected to pass, unless a server is so slow to return that Consul forces it out: see consul-stuck-leaving.
system: consul
nodes: 4
steps:
  - drain: follower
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
  set: {autopilot.cleanup_dead_servers: false}
