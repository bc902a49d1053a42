# A server is down for long enough to be forced out. It comes back, and the others list it as leaving, for good.
# Random plans found this way to the symptom of consul-stuck-leaving, with no partition.
system: consul
nodes: 4
steps:
  - kill: follower
    for: 20s
expect: no-stuck-member
control:
  set: {autopilot.cleanup_dead_servers: false}
