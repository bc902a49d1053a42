# Under repeatable read two transactions can each miss the other's write, and both
# commit. That is write skew, or G2-item, which only serializability forbids.
system: postgres.yaml
set: {isolation: repeatable-read}
consistency: serializable
concurrency: 6
rate: 0
time-limit: 5s
expect: isolation
control:
  set: {isolation: serializable}
