# A server starts under a new name with a follower's node ID, as from a machine image that holds one.
system: consul
steps:
  - clone: {of: follower, what: id}
    id: newcomer
  - wait: 20s
expect: unique-identity
control:
  replace:
    - join: 1
      id: newcomer
