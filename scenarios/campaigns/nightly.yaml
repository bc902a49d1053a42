# Random plans on the default versions of etcd and Consul, and the scenarios that must pass.
budget: 1h
parallel: 2
runs:
  - system: [etcd, consul]
  - scenario: [etcd-*, consul-*]
    known-bugs: false
    seeds: 1
