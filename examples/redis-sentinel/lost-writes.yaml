# The master is cut off together with its Sentinel, and goes on acknowledging writes.
# The others elect a new master. After the heal the old one copies it, and its writes are gone.
system: redis-sentinel.yaml
workload: set
steps:
  - partition: {cut: leader}
    when: 10s
  - wait: {log: '\+switch-master', within: 90s}
  - wait: 5s
expect: set
