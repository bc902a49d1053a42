# Two machines boot from an image that holds the first one's /etc/machine-id. fleet admits all
# three, lists one, and gives each of them every unit. fleet 1.0 refuses the clones.
# Reported as coreos/fleet#1533.
system: fleet
nodes: 1
set: {agent_ttl: 10s}
workload: units
steps:
  - start: {nodes: 2 new, member-id: n1}
    id: boot
  - wait: 5s
expect: unique-identity
control:
  replace:
    - start: 2 new
      id: boot
