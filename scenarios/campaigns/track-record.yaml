# How often each scenario of a known bug shows it, and that its control passes.
parallel: 2
runs:
  - scenario: "*"
    known-bugs: true
    control: true
    seeds: 10
