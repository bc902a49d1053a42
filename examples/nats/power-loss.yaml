# JetStream acknowledges a message once a majority has it in memory, and syncs its files only every
# two minutes. The kernel writes them back sooner, but the last messages are in no disk when the power goes.
system: nats.yaml
steps:
  - power-loss: {nodes: all, lose: all, write-back: 10s}
    when: 13s
    for: 1s
expect: set
