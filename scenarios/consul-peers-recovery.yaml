# Consul's runbook for an outage, under load: two of three servers are lost, the third is given a peers.json,
# and two new servers join it. It should pass.
system: consul
nodes: {server: 3, client: 1}
workload: [register, set]
steps:
  - {lose-majority: majority, when: 3s}
  - {recover: {}, when: 3s}
  - join: 2
