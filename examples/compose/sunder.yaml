# This adds clients to docker-compose.yml. The same block could stand in that file itself.
include: [docker-compose.yml]

x-sunder:
  name: compose-etcd
  register:
    write:
      ask: POST :2379/v3/kv/put
      body: '{"key": "{{base64 .Key}}", "value": "{{base64 .Value}}"}'
    read:
      # A serializable read is answered from the node's own copy.
      ask: POST :2379/v3/kv/range
      body: '{"key": "{{base64 .Key}}", "serializable": true}'
      value: {at: kvs.0.value, base64: true, default: ""}
