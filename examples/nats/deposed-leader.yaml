# A leader that is cut off goes on appending messages that it cannot commit. After the heal, NATS 2.9.10
# keeps them in its log, in place of those that the new leader has committed at the same positions.
# Nothing shows until the deposed leader leads again: then those acknowledged messages are gone.
system: nats.yaml
concurrency: 12
steps:
  - {partition: leader, as: deposed, id: cut, when: 2s}
  - {heal: cut, when: 15s}
  - {move-leader: deposed, when: {views: settled, delay: 3s}}
expect: set
control:
  replace:
    - {partition: follower, as: deposed, id: cut, when: 2s}
