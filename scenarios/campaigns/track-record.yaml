# How often each built-in scenario shows what it should, and that its control passes.
parallel: 2
runs:
  - scenario: "*"
    control: true
    seeds: 10
