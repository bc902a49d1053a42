# etcd, with its view and its membership changes made by commands on the node.
version: 3.7.4
programs:
  - {name: etcd, package: go.etcd.io/etcd/server/v3, version-args: [--version]}
  - curl
processes:
  - run:
      - etcd
      - --name={{.Name}}
      - --data-dir={{.DataDir}}
      - --listen-client-urls=http://0.0.0.0:2379
      - --advertise-client-urls=http://{{.Address}}:2379
      - --listen-peer-urls=http://{{.Address}}:2380
      - --initial-advertise-peer-urls=http://{{.Address}}:2380
      - --initial-cluster={{range .Members}}{{.Name}}=http://{{.Address}}:2380{{.Comma}}{{end}}
      - --initial-cluster-state={{if .Founder}}new{{else}}existing{{end}}
      # Otherwise each change would wait five seconds for the last.
      - --strict-reconfig-check=false
peer-ports: [2380]

serve:
  ask: POST :2379/v3/kv/range
  body: '{"key": "{{base64 "probe"}}"}'
  accept: not supported for learner
views:
  - run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/list", -d, "{}"]
    members: members.*
    id: ID
    name: {at: name, default: ""}
    address: peerURLs.0
    role: {at: isLearner, map: {"true": learner}, default: voter}
    leader-by: POST :2379/v3/maintenance/status
    leader: {at: leader, default: ""}
    term: {at: raftTerm, default: ""}
identify:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/list", -d, "{}"]
  value: header.member_id

join:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/add", -d, '{"peerURLs": ["http://{{.Member.Address}}:2380"], "isLearner": {{.Member.Learner}}}']
  value: member.ID
  accept: Peer URLs already exists
promote:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/promote", -d, '{"ID": "{{.Member.ID}}"}']
  accept: can only promote a learner member"
  refused: in sync with leader
leave:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/remove", -d, '{"ID": "{{.ID}}"}']
remove:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/cluster/member/remove", -d, '{"ID": "{{.Member.ID}}"}']
  accept: member not found
move-leader:
  run: [curl, -sS, --fail-with-body, "127.0.0.1:2379/v3/maintenance/transfer-leadership", -d, '{"targetID": "{{.Member.ID}}"}']

register:
  read:
    ask: POST :2379/v3/kv/range
    body: '{"key": "{{base64 .Key}}"}'
    value: {at: kvs.0.value, base64: true, default: ""}
  write:
    ask: POST :2379/v3/kv/put
    body: '{"key": "{{base64 .Key}}", "value": "{{base64 .Value}}"}'

# A command is slow to start on a busy machine.
timing: {window: 4s, poll: 1s, request: 15s, deadline: 1m, rate: 20}
