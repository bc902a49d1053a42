# NATS JetStream from Debian's package, with one stream of three replicas.
#
#   apt-get install nats-server python3
#   sunder run nats.yaml --nodes 4 --nemesis none    passes; the stream is on three of the four
#   sunder run power-loss.yaml                       loses acknowledged messages
#   sunder run deposed-leader.yaml                   so does a partition, on 2.9.10

programs:
  - {name: nats-server, command: /usr/sbin/nats-server, version-args: [--version]}

settings:
  sync:
    doc: when JetStream syncs its files; "always" needs NATS 2.10 or later
    choices: [periodically, always]

files:
  - path: nats.conf
    text: |
      server_name: {{.Name}}
      listen: 0.0.0.0:4222
      http: 0.0.0.0:8222
      jetstream {
        store_dir: "{{.DataDir}}", max_file: 1GB, max_mem: 64MB
        {{if eq .Set.sync "always"}}sync_interval: always{{end}}
      }
      cluster {
        name: sunder
        listen: 0.0.0.0:6222
        routes: [{{range .Peers}}"nats://{{.Name}}:6222"{{.Comma}}{{end}}]
      }

processes:
  - run: [nats-server, --config, "{{.ConfigDir}}/nats.conf"]
peer-ports: [6222]
rules: {fixed-members: true}

driver:
  run: [python3, driver.py]
  ports: [4222]
  image: python:3-slim

serve: driver
views:
  # NATS itself chooses which servers hold the stream.
  - {layer: stream, ask: driver, replicas: 3}
set: {add: driver, read: driver}

timing: {deadline: 90s, window: 12s, poll: 1s, rate: 40, short-fault: 5s, long-fault: 15s, time-limit: 40s}
