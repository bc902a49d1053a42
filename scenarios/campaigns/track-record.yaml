# How often each scenario of a known bug in etcd or Consul shows it, and that its control passes.
parallel: 2
runs:
  - scenario: [etcd-*, consul-*]
    known-bugs: true
    control: true
    seeds: 10
