# A member that is cut off goes on answering with old values. The first two steps play no part, as sunder shrink finds.
system: sunder.yaml
steps:
  - {clock-jump: {nodes: beta, by: 1m}, for: 1s}
  - {dns: {nodes: all, answer: nxdomain}, for: 1s}
  - {partition: gamma, for: 5s}
may-skip: true
expect: linearizability
