# PostgreSQL under Patroni, from Debian's packages. Each node also has a member of the etcd
# cluster that holds Patroni's leader lock.
#
#   apt-get install patroni postgresql etcd-server python3-etcd python3-psycopg2
#   sunder run whole-node.yaml --runtime local

programs:
  - {name: python3, command: /usr/bin/python3, version-args: [-m, patroni, --version]}
  - etcd
  - unshare

settings:
  postgresql: {choices: [15, 16, 17, 18], doc: The major version that is installed.}

files:
  - path: patroni.yml
    text: |
      scope: sunder
      name: {{.Name}}
      etcd3: {host: "127.0.0.1:2379"}
      restapi:
        listen: 0.0.0.0:8008
        connect_address: {{.Address}}:8008
      postgresql:
        bin_dir: /usr/lib/postgresql/{{.Set.postgresql}}/bin
        data_dir: {{.DataDir}}/postgresql
        pgpass: {{.ConfigDir}}/pgpass
        listen: 0.0.0.0:5432
        connect_address: {{.Address}}:5432
        basebackup: [checkpoint: fast]
        authentication:
          superuser: {username: postgres}
          replication: {username: postgres}
        pg_hba:
          - host all postgres all trust
          - host replication postgres all trust
        parameters:
          unix_socket_directories: ""
          shared_buffers: 8MB
          log_timezone: UTC
          log_statement: ddl
      bootstrap:
        initdb: [no-sync, no-locale, data-checksums]
        dcs:
          ttl: 30
          loop_wait: 1
          retry_timeout: 10
          # A write is acknowledged only once a standby has it, so a failover loses none.
          synchronous_mode: true
          synchronous_mode_strict: true
          postgresql: {use_pg_rewind: true}

processes:
  - run:
      - etcd
      - --name={{.Name}}
      - --data-dir={{.DataDir}}/etcd
      - --initial-cluster={{range .Members}}{{.Name}}=http://{{.Address}}:2380{{.Comma}}{{end}}
      - --initial-advertise-peer-urls=http://{{.Address}}:2380
      - --listen-peer-urls=http://0.0.0.0:2380
      - --advertise-client-urls=http://{{.Address}}:2379
      - --listen-client-urls=http://0.0.0.0:2379
  # PostgreSQL refuses to run as root, so Patroni gets a user namespace in which it is nobody.
  - name: patroni
    run: [unshare, --map-user=65534, --map-group=65534, /usr/bin/patroni, "{{.ConfigDir}}/patroni.yml"]
peer-ports: [2380, 2379, 5432, 8008]
rules: {fixed-members: true}

driver:
  # Debian's psycopg2 is installed for this Python, which may not be the first on the PATH.
  run: [/usr/bin/python3, driver.py]
  ports: [8008, 5432]

serve: driver
views:
  - {layer: patroni, ask: driver}
set: {add: driver, read: driver}

timing: {deadline: 2m, window: 6s, poll: 1s, rate: 20, short-fault: 5s, long-fault: 40s}
