# Patroni starts PostgreSQL as a daemon, in a session of its own. These faults reach it all the same.
system: patroni.yaml
steps:
  - {pause: leader, when: 2s, for: 4s}
  - {clock-jump: {nodes: leader, by: 48h}, when: {views: settled}, for: 3s}
  - {kill: leader, when: {views: settled, delay: 1s}, for: 4s}
