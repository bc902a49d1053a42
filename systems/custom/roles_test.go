package custom

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

const twoRoles = `roles:
  - name: db
    after: [lock]
    programs: [db]
    processes: [{run: [db, "{{range .Peers}}{{.Name}}{{end}}", "{{range .Roles.lock}}{{.Name}}{{.Comma}}{{end}}"], user: "999"}]
  - name: lock
    count: 2
    image: lock:1
    processes: [{run: [/bin/lockd, "{{.First.Name}}"]}]
serve: GET :80/health
views:
  - {ask: "GET :80/members", members: "*", name: .}
`

func TestEachRoleSeesItsOwnMembers(t *testing.T) {
	a := adapterOf(t, twoRoles)
	var all []history.Identity
	for i, kind := range []string{"db", "db", "lock", "lock"} {
		name := fmt.Sprint("n", i+1)
		all = append(all, history.Identity{Node: name, Name: name, Kind: kind})
	}
	for i, want := range map[int]string{0: "db [n2 n3,n4] 999", 3: "/bin/lockd [n3] "} {
		setup, err := a.Launch(systems.Launch{Self: all[i], Members: all, First: all, Program: func(name string) string { return name }})
		expect.NoError(t, err)
		if p := setup.Processes[0]; fmt.Sprintf("%s %v %s", p.Path, p.Args, p.User) != want {
			t.Errorf("%s runs %+v, want %s", all[i].Node, p, want)
		}
	}
	if layer := a.Rules().Layers[0]; fmt.Sprint(layer.Kinds, layer.Observers) != "[db] [db]" {
		t.Errorf("the layer is %+v", layer)
	}
}

func TestMistakesInRolesAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"after: [lock]", "after: [lck]", `:3: unknown role "lck": did you mean "lock"?`},
		{"after: [lock]", "after: [db]", `:3: db would wait for itself`},
		{"name: db", "name: leader", `:2: "leader" is a target already`},
		{".Roles.lock", ".Roles.locks", `:5: unknown role "locks"`},
		{`user: "999"`, `user: "a b"`, `:5: "a b" is not a user`},
		{"    image: lock:1\n", "", `:6: the system has no programs`},
		{"serve:", "nodes: 5\nserve:", `:10: in a file with "roles", each role has its own "count"`},
		{"serve:", "setup: {ask: 'GET :80/', role: dbs}\nserve:", `:10: unknown role "dbs"`},
		{"serve:", "settings: {a: {default: x, choices: [y]}}\nserve:", `:10: a setting has either`},
	} {
		if _, err := Load(write(t, strings.Replace(twoRoles, c.old, c.new, 1))); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("with %q: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestAnExportThatCouldNotRunIsRefused(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"", "", ""},
		{"server", "sh", "sh starts others"},
		{"server", "python3", "only the programs themselves, and python3"},
		{"--name=", "--bin=/usr/lib/postgresql/", "would lack /usr/lib/postgresql/"},
		{"serve:", "    user: postgres\nserve:", `no user "postgres"`},
		{"serve:", "files: {path: a, text: 'bin_dir: /opt/db'}\nserve:", "would lack /opt/db"},
	} {
		p, err := Pack(write(t, strings.ReplaceAll(smallest, c.old, c.new)), "")
		expect.NoError(t, err)
		if err := p.Check(""); (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("with %q: got %v, want %q", c.new, err, c.want)
		}
		expect.NoError(t, p.Check("an-image"))
	}
}

func TestAPathCanFilter(t *testing.T) {
	const answer = `{"members": [{"name": "a", "role": "leader", "at": {"ip": "192.0.2.1"}}, {"name": "b", "role": "replica", "up": true}, {"name": "c"}]}`
	for path, want := range map[string]string{
		"members[role=leader].name":       "a",
		"members.[ role != leader ].name": "b c",
		"members[at.ip=192.0.2.1].role":   "leader",
		"members[up=true].name":           "b",
		"members[role=witness].name":      "",
	} {
		if found, err := (&pick{At: path}).all(answer); err != nil || strings.Join(found, " ") != want {
			t.Errorf("%s: got %q (%v), want %s", path, found, err, want)
		}
	}
}

func FuzzPath(f *testing.F) {
	f.Add("a[b.c!=1].*", `{"a": [{"b": {"c": 2}}]}`)
	f.Fuzz(func(t *testing.T, path, answer string) {
		steps := splitPath(path)
		if slices.Contains(steps, "") || !strings.Contains(path, "[") && !slices.Equal(steps, strings.FieldsFunc(path, func(r rune) bool { return r == '.' })) {
			t.Errorf("%q is parted into %q", path, steps)
		}
		if _, err := (&pick{At: path}).all(answer); err == nil && len(steps) > 0 && !json.Valid([]byte(answer)) {
			t.Errorf("%q was followed into %q", path, answer)
		}
	})
}
