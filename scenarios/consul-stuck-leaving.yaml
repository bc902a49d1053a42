# Two followers are cut off for a minute. Afterwards one lists the other as leaving, for good.
# Reported as hashicorp/consul#13379.
system: consul
version: v1.9.5
nodes: 5
steps:
  - partition: {cut: 2 followers}
    for: 60s
expect: no-stuck-member
control:
  set: {autopilot.cleanup_dead_servers: false}
