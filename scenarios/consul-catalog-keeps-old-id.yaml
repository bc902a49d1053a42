# A client is back at once with its name and address and a new ID. The catalog keeps the old ID for good.
# Reported as hashicorp/consul#9551.
system: consul
version: 1.9.5
nodes: {server: 3, client: 1}
workload: none
steps:
  - {restart: {nodes: n4, by: kill, data: renew, old-member: keep}, id: back}
expect: roster
control:
  replace:
    - {restart: {nodes: n4, by: kill, data: renew, old-member: remove}, id: back}
