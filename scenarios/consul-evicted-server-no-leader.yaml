# A server is evicted while it is down. The leader is lost, the server returns, and the two that run elect nobody.
# Reported as hashicorp/consul#15940.
system: consul
version: 1.9.5
workload: none
steps:
  - {stop: follower, as: first, id: down}
  - {wait: {member: first, is: left, within: 90s}, id: evicted}
  - wait: 5s
  - lose: leader
  - heal: down
expect: every-node-serves
control:
  set: {autopilot.cleanup_dead_servers: false}
  replace:
    - {wait: {member: first, is: down, within: 90s}, id: evicted}
