# A system for sunder to break. As it stands this is etcd, through its HTTP API, so
# it runs before you change a line:
#
#   sunder run THIS_FILE                                            passes
#   sunder run THIS_FILE --set read=local --nemesis partition       finds stale reads
#
# Then swap in your own server, a section at a time. {{...}} is a Go template.
# The guide is docs/your-system.md in sunder's repository.

version: 3.7.4
nodes: 3

# What nodes run. In place of "package", which needs Go to build it, write
# "command: ./bin/my-server" or "image: my/server:{version}".
programs:
  - name: etcd
    package: go.etcd.io/etcd/server/v3
    version-args: [--version]

# Your own keys for --set, each with its values, the default first.
settings:
  read: [quorum, local]

# Each item is one argument, and no shell is involved. Keep all state in .DataDir:
# that is what survives a restart, and what a wipe or a clone acts on.
processes:
  - run:
      - etcd
      - --name={{.Name}}
      - --data-dir={{.DataDir}}
      - --listen-client-urls=http://{{.Address}}:2379
      - --advertise-client-urls=http://{{.Address}}:2379
      - --listen-peer-urls=http://{{.Address}}:2380
      - --initial-advertise-peer-urls=http://{{.Address}}:2380
      - --initial-cluster={{range .Members}}{{.Name}}=http://{{.Address}}:2380{{.Comma}}{{end}}
      - --initial-cluster-state={{if .Founder}}new{{else}}existing{{end}}
peer-ports: [2380]

# A server that reads a file gets it like this, as {{.ConfigDir}}/server.conf:
#
# files:
#   - path: server.conf
#     text: |
#       listen {{.Address}}

# A request that succeeds only through a working leader.
serve:
  ask: POST :2379/v3/kv/range
  body: '{"key": "{{base64 "probe"}}"}'

# Who a node itself believes the members are. The values are paths into the answer.
views:
  - layer: raft
    ask: POST :2379/v3/cluster/member/list
    members: members.*
    id: ID
    name: {at: name, default: ""}
    address: peerURLs.0
    leader-by: POST :2379/v3/maintenance/status
    leader: {at: leader, default: ""}
    term: {at: raftTerm, default: ""}

# etcd chooses its member IDs. If your server is told its ID, write "ids: uuid"
# here and pass {{.ID}}. If it has none, leave this and "id" above out.
identify:
  ask: POST :2379/v3/cluster/member/list
  value: header.member_id

# Membership changes. They are tried again until they succeed, so "accept" names
# the error that means "already done". If a node joins by starting, leave "join" out.
# If no node can ever be added, leave "remove" out too, and write
# "rules: {fixed-members: true}".
join:
  ask: POST :2379/v3/cluster/member/add
  body: '{"peerURLs": ["http://{{.Member.Address}}:2380"]}'
  value: member.ID
  accept: Peer URLs already exists
  refused: unhealthy cluster|not enough started members
remove:
  ask: POST :2379/v3/cluster/member/remove
  body: '{"ID": "{{.Member.ID}}"}'
  accept: member not found
  refused: unhealthy cluster|not enough started members
readdress:
  ask: POST :2379/v3/cluster/member/update
  body: '{"ID": "{{.Member.ID}}", "peerURLs": ["http://{{.Member.Address}}:2380"]}'

# What clients do. Each request is sent once. After an error its outcome is unknown,
# unless "refused" matches: list there only what surely did not happen.
register:
  read:
    ask: POST :2379/v3/kv/range
    body: '{"key": "{{base64 .Key}}", "serializable": {{eq .Set.read "local"}}}'
    value: {at: kvs.0.value, base64: true, default: ""}
  write:
    ask: POST :2379/v3/kv/put
    body: '{"key": "{{base64 .Key}}", "value": "{{base64 .Value}}"}'
  cas:
    ask: POST :2379/v3/kv/txn
    body: |
      {"compare": [{"key": "{{base64 .Key}}",
         {{if .Old}}"target": "VALUE", "value": "{{base64 .Old}}"{{else}}"target": "VERSION", "version": 0{{end}}}],
       "success": [{"request_put": {"key": "{{base64 .Key}}", "value": "{{base64 .Value}}"}}],
       "failure": [{"request_range": {"key": "{{base64 .Key}}"}}]}
    swapped: {at: succeeded, default: "false"}
    found: {at: responses.0.response_range.kvs.0.value, base64: true, default: ""}

# If your system does not speak HTTP, write a driver in any language, and put the
# word "driver" in place of any request above:
#
# driver:
#   run: [python3, driver.py]
#   ports: [6379]
#   image: python:3-slim    # only for sunder compose

# Faults must outlast the system's timers. An election here takes up to two seconds.
timing:
  short-fault: 2s
  long-fault: 5s
  operation: 1s
