# The primary is cut off from the other servers, and goes on acknowledging writes until it
# notices. A standby takes over without them, and the former primary is rewound.
system: patroni.yaml
set: {replication: asynchronous}
steps:
  - {partition: leader, when: 2s}
  - wait: {log: promoted self to leader, within: 2m}
  - wait: 3s
expect: set
control:
  set: {replication: synchronous}
