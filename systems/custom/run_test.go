package custom_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/internal/trust"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems/custom"
)

func TestMain(m *testing.M) { sundertest.Main(m) }

// folder writes files, given as names and contents in turn.
func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestTheStarterRunsAsItIs(t *testing.T) {
	t.Parallel()
	dir := folder(t, "mine.yaml", custom.Starter())
	sundertest.Pass(t, "time-limit: 3s\nsystem: "+filepath.Join(dir, "mine.yaml"), harness.Options{})
}

func TestCommandsChangeTheMembers(t *testing.T) {
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("needs curl")
	}
	t.Parallel()
	r := sundertest.Pass(t, `system: testdata/commands.yaml
steps: [{join: {role: learner}}, {promote: n4}, {leave: n2}, {replace: {node: n3}}, {remove: n4}]`, harness.Options{})
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		t.Fatal(err)
	}
	var last []string
	for _, e := range h.Events {
		if v := e.View; v != nil && v.Observer == "n1" && v.Error == "" {
			names := make([]string, len(v.Members))
			for i, m := range v.Members {
				names[i] = m.Name
			}
			// The fresh node of the end may be among them.
			last = slices.DeleteFunc(slices.Sorted(slices.Values(names)), func(name string) bool { return name == "" || name == "n6" })
		}
	}
	if !slices.Equal(last, []string{"n1", "n5"}) {
		t.Errorf("in the end n1 lists %q", last)
	}
}

func TestCommandsRecoverACluster(t *testing.T) {
	if _, err := exec.LookPath("etcdctl"); err != nil {
		t.Skip("needs etcdctl")
	}
	t.Parallel()
	system := strings.NewReplacer(
		"[--version]\n", "[--version]\n  - etcdctl\n  - {name: etcdutl, package: go.etcd.io/etcd/etcdutl/v3}\n",
		"      - etcd\n", "      - etcd\n      - '{{if .Forced}}--force-new-cluster{{end}}'\n",
	).Replace(custom.Starter()) + `
recovery:
  read:
    ask: POST :2379/v3/kv/range
    body: '{"key": "{{base64 .Key}}", "serializable": true}'
    value: {at: kvs.0.value, base64: true, default: ""}
  force: one
  backup:
    run: [etcdctl, "--endpoints={{.Address}}:2379", snapshot, save, "{{.Backup}}"]
  unpack:
    run:
      - etcdutl
      - snapshot
      - restore
      - "{{.Backup}}"
      - --name={{.Name}}
      - --data-dir={{.DataDir}}
      - --initial-cluster-token={{.Token}}
      - --initial-advertise-peer-urls=http://{{.Address}}:2380
      - --initial-cluster={{range .Members}}{{.Name}}=http://{{.Address}}:2380{{.Comma}}{{end}}
`
	r := sundertest.Pass(t, "system: "+filepath.Join(folder(t, "mine.yaml", system), "mine.yaml")+`
steps: [{backup: leader, when: 1s}, {restore: {}, when: 1s}, {recover: follower, when: 1s}]`, harness.Options{})
	if len(r.Recoveries) != 2 || r.Recoveries[0].Lost == 0 {
		t.Errorf("got %v, want a restore that lost writes, and a forced cluster", r.Recoveries)
	}
}

func TestFixedMembersAreNotAskedToTakeANode(t *testing.T) {
	t.Parallel()
	without := func(keys string) string {
		return regexp.MustCompile(`(?m)^(`+keys+`):\n(  .*\n)+`).ReplaceAllString(custom.Starter(), "") + "rules: {fixed-members: true}\n"
	}
	dir := folder(t, "fixed.yaml", without("join|remove"), "shrinking.yaml", without("join"))
	// Random plans would remove a member and start a successor, which could never join.
	if _, err := custom.Load(filepath.Join(dir, "shrinking.yaml")); err == nil || !strings.Contains(err.Error(), `has no "remove"`) {
		t.Errorf("got %v", err)
	}
	progress := func(p harness.Progress) {
		if strings.Contains(p.News, "fresh node") {
			t.Errorf("the run announces %q", p.News)
		}
	}
	r := sundertest.Pass(t, "{nodes: 1, time-limit: 2s, system: "+filepath.Join(dir, "fixed.yaml")+"}", harness.Options{Progress: progress})
	if slices.ContainsFunc(r.Properties, func(p checkers.Property) bool { return p.Name == "can-join" }) {
		t.Errorf("the properties are %+v", r.Properties)
	}
}

// standInSystem has idle nodes, and leaves everything to its driver.
const standInSystem = `programs: [sleep]
processes: {run: [sleep, 600]}
driver: {run: [sh, driver.sh], ports: [80], patience: PATIENCE}
serve: driver
views: driver
set: {add: driver, read: driver}
`

func TestFixedMembersRefuseAJoin(t *testing.T) {
	dir := folder(t, "fixed.yaml", strings.Replace(standInSystem, "PATIENCE", "1s", 1)+"rules: {fixed-members: true}")
	sc, err := plan.Parse(filepath.Join(dir, "grow.yaml"), strings.NewReader("{system: fixed.yaml, steps: [join]}"), harness.Options{}.Kinds())
	if err == nil {
		_, err = harness.Prepare(sc, harness.Options{})
	}
	if err == nil || !strings.Contains(err.Error(), "fixed cannot add a node") {
		t.Errorf("got %v", err)
	}
}

func TestRandomPlansRenameOnlyMembersThatHaveIDs(t *testing.T) {
	for ids, want := range map[string]bool{"": false, "ids: hex": true} {
		dir := folder(t, "db.yaml", strings.Replace(standInSystem, "PATIENCE", "1s", 1)+ids)
		sc, err := plan.Parse(filepath.Join(dir, "random.yaml"), strings.NewReader("{system: db.yaml, seed: 1, time-limit: 5m}"), harness.Options{}.Kinds())
		if err != nil {
			t.Fatal(err)
		}
		job, err := harness.Prepare(sc, harness.Options{Faults: plan.Words("renew")})
		if err != nil {
			t.Fatal(err)
		}
		if drawn := string(job.Scenario.Marshal()); !strings.Contains(drawn, "address") || strings.Contains(drawn, "[name") != want {
			t.Errorf("with %q, drew\n%s", ids, drawn)
		}
	}
}

func TestABrokenDriverEndsTheRunAsAnError(t *testing.T) {
	for name, c := range map[string]struct{ script, patience, want string }{
		"crash":   {"exit 7", "1m", "exit status 7"},
		"garbage": {"echo hello; sleep 600", "1m", `printed "hello", which is no answer`},
		"hang":    {"sleep 600", "5s", "hangs"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := folder(t, "Broken.yaml", strings.Replace(standInSystem, "PATIENCE", c.patience, 1), "driver.sh", "echo last words >&2; read request; "+c.script)
			r := sundertest.Run(t, "nodes: 1\nsystem: "+filepath.Join(dir, "Broken.yaml"), harness.Options{})
			if r.Verdict != checkers.Error || !strings.Contains(r.Reasons[0], c.want) || !strings.Contains(r.Reasons[0], "last words") {
				t.Fatalf("got %s for %q", r.Verdict, r.Reasons)
			}
			if err := os.RemoveAll(dir); err != nil {
				t.Fatal(err)
			}
			wantSelfContained(t, r.Dir)
		})
	}
}

// wantSelfContained checks a run folder whose original files are gone.
func wantSelfContained(t *testing.T, dir string) {
	saved, err := replay.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	if _, err := harness.Prepare(saved.Scenario, harness.Options{}); err != nil {
		t.Errorf("the run cannot be prepared again: %v", err)
	}
	kept := filepath.Dir(saved.Scenario.SystemFile())
	if !trust.Granted(kept) {
		t.Error("the run's own system is not trusted")
	}
	if err := os.Truncate(filepath.Join(kept, "driver.sh"), 1); err != nil || trust.Granted(kept) {
		t.Errorf("a changed driver is still trusted, or was not kept: %v", err)
	}
}
