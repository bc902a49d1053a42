# A server is evicted while it is down, and comes back without a vote. The leader dies before that is mended,
# and no write succeeds for a minute although two of the three servers are up.
# Reported as hashicorp/consul#8118.
system: consul
version: 1.9.5
rate: 10
max-outage: 30s
steps:
  - {kill: follower, as: first, id: crash, when: 2s}
  - {wait: {member: first, is: left, within: 90s}, id: evicted}
  - heal: crash
  - {wait: {log: command=AddNonvoter}, id: back}
  - {kill: leader, for: 60s}
expect: availability
control:
  set: {autopilot.cleanup_dead_servers: false}
  replace:
    - {wait: {member: first, is: down, within: 90s}, id: evicted}
    - {wait: {member: first, is: serving}, id: back}
