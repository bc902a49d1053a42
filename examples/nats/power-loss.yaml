# JetStream acknowledges a message once a majority has it in memory, and syncs its files only every
# two minutes. The kernel writes them back sooner, but the last messages are in no disk when the power goes.
# Reported as nats-io/nats-server#7564. The control needs NATS 2.10 or later, passed with --binary.
system: nats.yaml
steps:
  - power-loss: {nodes: all, lose: all, write-back: 10s}
    when: 13s
    for: 1s
expect: set
control: {set: {sync: always}}
