package custom

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const smallest = `programs: [server]
processes:
  - run: [server, "--name={{.Name}}"]
serve: GET :80/health
views:
  - {ask: "GET :80/members", members: "*", name: .}
`

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "My DB.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func adapterOf(t *testing.T, text string) systems.Adapter {
	t.Helper()
	system, err := Load(write(t, text))
	if err != nil {
		t.Fatal(err)
	}
	a, err := system.Configure(systems.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{"serve:", "serv:", `:4: unknown key "serv": did you mean "serve"?`},
		{".Name", ".Addrss", `:3: unknown template value ".Addrss": did you mean ".Address"?`},
		{"{{.Name}}", "{{if .Founder}}{{else}}{{.Nme}}{{end}}", `:3: unknown template value ".Nme"`},
		{"{{.Name}}", "{{range .Peers}}{{.DataDir}}{{end}}", `:3: unknown template value ".DataDir"`},
		{".Name", ".Set.mode", `:3: unknown setting "mode"`},
		{"{{.Name}}", "{{.Name", `:3: bad template`},
		{"run: [server,", "run: [servr,", `:3: unknown program "servr": did you mean "server"?`},
		{"run: [server,", "run: [server -v,", `:3: no shell splits a command`},
		{"GET :80/health", "/health", `:4: "/health" is not a request`},
		{"GET :80/health", "driver", `:4: the request goes to the driver, and the file has no "driver"`},
		{"name: .", "id: .", `:6: members have IDs, and no node knows its own`},
		{"views:", "set: {add: {run: [server]}, read: 'GET :80/'}\nviews:", `:5: a command on the node would escape`},
		{"views:", "files: {path: a, from: ../a}\nviews:", `:5: ../a is outside`},
		{"views:", "ids: uid\nviews:", `:5: unknown form of ID "uid": did you mean "uuid"?`},
		{"programs:", "format: 2\nnews: 1\nprograms:", `:1: system format 2 is newer`},
	} {
		_, err := Load(write(t, strings.Replace(smallest, c.old, c.new, 1)))
		if err == nil || !strings.Contains(err.Error(), "My DB.yaml"+c.want) {
			t.Errorf("with %q: got %v, want %s", c.new, err, c.want)
		}
	}
}

func TestOnlyWhatTheFileDescribesIsOffered(t *testing.T) {
	bare, full := adapterOf(t, smallest).Connect(systems.Endpoint{}), adapterOf(t, Starter()).Connect(systems.Endpoint{})
	if workloads.Has[workloads.Register](bare) || workloads.Has[systems.Remover](bare) || workloads.Has[systems.Leaver](full) {
		t.Error("an ability is offered that the file does not describe")
	}
	if !workloads.Has[workloads.Register](full) || !workloads.Has[systems.Remover](full) {
		t.Error("the starter's abilities are not offered")
	}
}

func TestLaunch(t *testing.T) {
	a := adapterOf(t, strings.Replace(smallest, `"]`, `", "{{if .Founder}}--new{{end}}", "{{range .Members}}{{.Number}}{{.Comma}}{{end}}"]`, 1)+
		`files: [{path: always, text: "{{.Address}}"}, {path: "{{.DataDir}}/once", once: true}]`)
	self := history.Identity{Node: "n2", Name: "a b; $(c)", Addr: "192.0.2.2", Disk: 1}
	l := systems.Launch{
		Self: self, Members: []history.Identity{{Node: "n1"}, self, {Node: "n3"}},
		DataDir: "/data", ConfigDir: "/config", Program: func(name string) string { return "/bin/" + name },
	}
	for _, c := range []struct{ disk, files int }{{1, 2}, {1, 1}, {2, 2}} {
		l.Self.Disk = c.disk
		setup, err := a.Launch(l)
		if err != nil || len(setup.Files) != c.files || setup.Files[0].Path != "/config/always" || string(setup.Files[0].Data) != self.Addr {
			t.Fatalf("on disk %d: got %q, %v", c.disk, setup.Files, err)
		}
		if args := setup.Processes[0].Args; !slices.Equal(args, []string{"--name=a b; $(c)", "1,2,3"}) {
			t.Errorf("the arguments are %q", args)
		}
	}
}

func TestPick(t *testing.T) {
	const answer = `{"id": 18446744073709551615, "none": null, "list": [{"v": "MQ=="}, {"v": "Mg=="}], "odd": [{"v": 1}, {}], "text": "a=1 b=2"}`
	var digits pattern
	if err := digits.UnmarshalText([]byte(`=(\d)`)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		pick pick
		want string
	}{
		{pick{At: "id"}, "18446744073709551615"},
		{pick{At: "list.*.v", Base64: true}, "1|2"},
		{pick{At: "list.1"}, `{"v": "Mg=="}`},
		{pick{At: "text", Match: digits, Map: map[string]string{"1": "one", "2": "two"}}, "one|two"},
		{pick{At: "none.*", Default: new("")}, ""},
		{pick{At: "lst"}, `unknown key "lst": did you mean "list"?`},
		{pick{At: "odd.*.v", Default: new("")}, `item 1: unknown key "v": there is none to choose from`},
		{pick{At: "text", Map: map[string]string{}}, `the map has no entry for "a=1 b=2"`},
	} {
		found, err := c.pick.all(answer)
		got := strings.Join(found, "|")
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.pick.At, got, c.want)
		}
	}
}
