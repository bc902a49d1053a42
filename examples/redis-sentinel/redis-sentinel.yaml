# Redis with a Sentinel beside it on every node, from Debian's packages:
#
#   apt-get install redis-server python3
#   sunder run redis-sentinel.yaml --nemesis none      passes
#   sunder run lost-writes.yaml                        loses acknowledged writes
#   sunder run power-loss.yaml                         loses them too, unless Redis syncs each one

programs:
  - {name: redis-server, version-args: [--version]}

settings:
  appendfsync:
    doc: when Redis syncs its log
    choices: [everysec, always, "no"]

# Both servers rewrite their configuration at a failover, so it lives with the data.
files:
  - path: "{{.DataDir}}/redis.conf"
    once: true
    text: |
      dir {{.DataDir}}
      protected-mode no
      appendonly yes
      appendfsync {{.Set.appendfsync}}
      repl-diskless-sync-delay 0
      {{if ne .Name .First.Name}}replicaof {{.First.Address}} 6379{{end}}
  - path: "{{.DataDir}}/sentinel.conf"
    once: true
    text: |
      protected-mode no
      sentinel monitor main {{.First.Address}} 6379 2
      sentinel down-after-milliseconds main 2000
      sentinel failover-timeout main 4000
      {{range .Members}}{{if ne .Name $.First.Name}}sentinel known-replica main {{.Address}} 6379
      {{end}}{{end}}

processes:
  - {name: redis, run: [redis-server, "{{.DataDir}}/redis.conf"]}
  - {name: sentinel, run: [redis-server, "{{.DataDir}}/sentinel.conf", --sentinel]}
peer-ports: [26379, 6379]

driver:
  run: [python3, driver.py]
  ports: [6379, 26379]
  # Only sunder compose uses this.
  image: python:3-slim

serve: driver
views:
  - {layer: sentinel, ask: driver}
set:
  add: driver
  read: driver

timing:
  # After a stall, a Sentinel does nothing for 30 seconds.
  deadline: 60s
  short-fault: 5s
  long-fault: 15s
  rate: 50
