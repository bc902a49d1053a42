# This adds to COMPOSE_FILE, which stays as it is. Run it with
#
#   sunder run THIS_FILE
#
# As it stands, that checks exits and recovery, and no data. Fill in the parts below, one at a time,
# and run with --nemesis none until that passes. Write $$ for a dollar sign, as Compose wants it.
include: [COMPOSE_FILE]

x-sunder:
  # Services to leave out, such as dashboards and jobs that end.
  omit: []

  # Who does a node think the members are? The services listed here are the cluster, and take the clients.
  # views:
  #   - ask: GET :PORT/members
  #     roles: [SERVICES]
  #     members: members.*
  #     name: name
  #     leader: {at: "members[role=leader].name", default: ""}    # there is none during an election

  # Sent once the services are healthy, and before the first client.
  # setup: {run: [your-cli, create-table]}

  # What clients do. For another protocol than HTTP, write a driver.
  # register:
  #   read: {ask: "GET :PORT/keys/{{.Key}}", value: value, accept: HTTP 404}
  #   write: {ask: "PUT :PORT/keys/{{.Key}}", body: "{{.Value}}"}

  # A fault must outlast the system's failure detector to show anything.
  timing: {short-fault: 2s, long-fault: 10s}
