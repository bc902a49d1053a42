# Under read committed each statement sees the latest commits, so a transaction
# can see one write of another and miss a second. Snapshot isolation forbids that.
system: postgres.yaml
set: {isolation: read-committed}
consistency: snapshot-isolation
concurrency: 6
rate: 0
time-limit: 5s
expect: isolation
control:
  set: {isolation: repeatable-read}
