# PostgreSQL under Patroni, from Debian's packages. Three more nodes form the etcd cluster
# that holds Patroni's leader lock. Every node finds the others by name.
#
#   apt-get install patroni postgresql etcd-server python3-etcd python3-psycopg2
#   sunder run lost-writes.yaml --runtime local              loses acknowledged writes
#   sunder run lost-writes.yaml --runtime local --control    does not
#
# On docker, pass --image with one that has those packages.

# The version of Patroni that Debian 12 has. For another, pass --version.
version: 3.0.2

settings:
  postgresql: {default: 15, doc: The major version that is installed.}
  replication: {choices: [synchronous, asynchronous], doc: Whether a commit waits for a standby.}

roles:
  - name: db
    after: [etcd]
    programs:
      - {name: patroni, command: /usr/bin/patroni, path: /usr/bin/patroni, version-args: [--version]}
    files:
      - path: patroni.yml
        text: |
          scope: sunder
          name: {{.Name}}
          etcd3: {hosts: "{{range .Roles.etcd}}{{.Name}}:2379{{.Comma}}{{end}}"}
          restapi:
            listen: 0.0.0.0:8008
            connect_address: {{.Name}}:8008
          postgresql:
            bin_dir: /usr/lib/postgresql/{{.Set.postgresql}}/bin
            data_dir: {{.DataDir}}/postgresql
            pgpass: {{.ConfigDir}}/pgpass
            listen: 0.0.0.0:5432
            connect_address: {{.Name}}:5432
            basebackup: [checkpoint: fast]
            # A former primary that cannot be rewound copies the new one.
            remove_data_directory_on_rewind_failure: true
            authentication:
              superuser: {username: postgres}
              replication: {username: postgres}
            pg_hba:
              - host all postgres all trust
              - host replication postgres all trust
            parameters:
              unix_socket_directories: ""
              shared_buffers: 8MB
              jit: "off"
              log_timezone: UTC
              log_statement: ddl
          bootstrap:
            initdb: [no-sync, no-locale, data-checksums]
            dcs:
              ttl: 20
              loop_wait: 1
              retry_timeout: 8
              synchronous_mode: {{eq .Set.replication "synchronous"}}
              synchronous_mode_strict: true
              postgresql: {use_pg_rewind: true}
    processes:
      - run: [patroni, "{{.ConfigDir}}/patroni.yml"]
        user: postgres
        # Without it initdb reads every time zone's file, which takes minutes on a slow file system.
        env: [TZ=UTC]
    peer-ports: [5432, 8008]

  - name: etcd
    programs:
      - {name: etcd, command: etcd, path: /usr/bin/etcd}
    processes:
      - run:
          - etcd
          - --name={{.Name}}
          - --data-dir={{.DataDir}}
          - --initial-cluster={{range .Members}}{{.Name}}=http://{{.Name}}:2380{{.Comma}}{{end}}
          - --initial-advertise-peer-urls=http://{{.Name}}:2380
          - --listen-peer-urls=http://0.0.0.0:2380
          - --advertise-client-urls=http://{{.Name}}:2379
          - --listen-client-urls=http://0.0.0.0:2379
    peer-ports: [2380, 2379]
    serve: GET :2379/health

rules: {fixed-members: true}

driver:
  # Debian's psycopg2 is installed for this Python, which may not be the first on the PATH.
  run: [/usr/bin/python3, driver.py]
  ports: [8008, 5432]

serve: driver
setup: driver
views:
  - {layer: patroni, ask: driver}
  - layer: etcd
    roles: [etcd]
    ask: POST :2379/v3/cluster/member/list
    members: members.*
    name: {at: name, default: ""}
    address: peerURLs.0
set: {add: driver, read: driver}

timing: {deadline: 2m, window: 6s, poll: 1s, rate: 20, short-fault: 5s, long-fault: 30s}
