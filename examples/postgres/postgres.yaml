# One PostgreSQL server from Debian 12's packages, on the local runtime:
#
#   apt-get install postgresql python3-psycopg2
#   sunder run postgres.yaml --runtime local          serializable passes, under faults
#   sunder run read-committed.yaml --runtime local    breaks snapshot isolation
#   sunder run repeatable-read.yaml --runtime local   breaks only serializability

nodes: 1
programs:
  - {name: postgres, command: /usr/lib/postgresql/15/bin/postgres, version-args: [--version]}
  - {name: unshare, command: unshare, version-args: [--version]}

settings:
  isolation:
    doc: the isolation level that clients ask PostgreSQL for
    choices: [serializable, repeatable-read, read-committed]

files:
  - path: start.sh
    text: |
      set -e
      PATH=/usr/lib/postgresql/15/bin:/usr/bin:/bin
      # The data is moved into place when it is complete, in case the node is killed before.
      if [ ! -d {{.DataDir}}/data ]; then
        rm -rf {{.DataDir}}/new
        initdb --username=postgres --auth=trust --locale=C --no-sync {{.DataDir}}/new
        echo 'host all all all trust' >>{{.DataDir}}/new/pg_hba.conf
        echo 'create table lists (key text primary key, elements bigint[])' | postgres --single -D {{.DataDir}}/new postgres
        mv {{.DataDir}}/new {{.DataDir}}/data
      fi
      # Transactions deadlock often, and the default would let each wait for a second.
      exec postgres -D {{.DataDir}}/data -h {{.Address}} -k '' -c deadlock_timeout=20ms -c log_min_messages=log

processes:
  # PostgreSQL refuses to run as root.
  - name: postgres
    run: [unshare, --user, --map-user=65534, --map-group=65534, /bin/sh, "{{.ConfigDir}}/start.sh"]
rules: {fixed-members: true}

driver:
  # Debian's own Python is the one that has psycopg2.
  run: [/usr/bin/python3, driver.py]
  ports: [5432]

serve: driver
views:
  - {layer: server, ask: driver}
append:
  txn: driver
  # What PostgreSQL calls repeatable read is snapshot isolation.
  consistency: '{{if eq .Set.isolation "repeatable-read"}}snapshot-isolation{{else}}{{.Set.isolation}}{{end}}'

timing: {rate: 300}
