# A stand-in for a service of two roles. A front asks the store by name for everything.
settings:
  level: {default: ONE}
programs: [{name: stand-in, command: ./shop.py}]
roles:
  - name: front
    count: 2
    after: [store]
    processes: [{run: [stand-in, front, "{{.Set.level}}"], user: "4321", env: [SHOP_PASSWORD=swordfish]}]
  - name: store
    count: 1
    processes: [{run: [stand-in, store, ""]}]
    serve: GET :8080/members
rules: {fixed-members: true}
driver: {run: [/usr/bin/python3, shop.py, driver], ports: [8080]}
serve: GET :8080/members
setup: {ask: "POST :8080/create", role: store}
views:
  - {ask: "GET :8080/members", members: "[role=front]", name: name, leader: "[first=true].name"}
set: {add: driver, read: driver}
timing: {window: 2s, rate: 20}
