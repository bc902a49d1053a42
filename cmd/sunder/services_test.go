//go:build linux

package main

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/results"
)

func newProject(t *testing.T) project {
	p := project{t: t, name: "sunder-test-" + strings.ToLower(rand.Text()[:8])}
	p.dir = filepath.Join(t.TempDir(), p.name)
	return p
}

func TestTheComposeExample(t *testing.T) {
	needCompose(t)
	// This is what the example's Dockerfile makes, from the machine's own packages.
	image := testkit.Image(t, []string{"etcd-server", "etcd-client"}, []string{"/var/lib/etcd"}, "USER etcd", "VOLUME /var/lib/etcd", `ENTRYPOINT ["etcd"]`)
	own := newProject(t)
	expect.NoError(t, os.CopyFS(own.dir, os.DirFS("../../examples/compose")))
	expect.NoError(t, os.WriteFile(filepath.Join(own.dir, ".env"), []byte("IMAGE="+image), 0o600))
	in := func(name string) string { return filepath.Join(own.dir, name) }

	t.Run("survives faults beside the user's own project", func(t *testing.T) {
		own.t = t
		t.Cleanup(func() { own.must(compose, "down", "-v") })
		own.must(compose, "up", "-d")
		published := own.must(compose, "port", "alpha", "2379")
		etcdctl := func(args ...string) string {
			return own.must("etcdctl", append([]string{"--endpoints", published, "--dial-timeout=2m", "--command-timeout=2m"}, args...)...)
		}
		etcdctl("put", "mine", "kept")
		running := own.list("ps")

		run := command(t, "run", in("docker-compose.yml"), "--nemesis", "partition,kill", "--time-limit", "8s", "--json").start()
		r, _ := run.result(0)
		if !slices.Contains(r.Notes, "no data was checked, since the run had no workload") {
			t.Errorf("the notes are %q", r.Notes)
		}
		log, err := os.ReadFile(filepath.Join(r.Dir, "nodes", "n1", "alpha.log"))
		if err != nil || strings.Contains(string(log), "not-for-the-logs") || !strings.Contains(string(log), "[redacted]") {
			t.Errorf("the token is not redacted in the log (%v)", err)
		}
		value := etcdctl("get", "mine", "--print-value-only")
		if now := own.list("ps"); value != "kept" || len(now) != 3 || !slices.Equal(now, running) {
			t.Errorf("the user's project has %q, and the containers %q in place of %q", value, now, running)
		}
	})

	t.Run("gives a finding that replays and exports", func(t *testing.T) {
		original, _ := command(t, "run", in("stale-reads.yaml"), "--json").start().result(1)
		signature := original.Findings[0].Signature
		if !slices.ContainsFunc(original.Findings, func(f checkers.Finding) bool { return f.Property == "linearizability" }) {
			t.Fatalf("the findings are %+v", original.Findings)
		}
		if again, _ := command(t, "replay", original.Dir, "--json").start().result(1); !replay.Shows(again.Judgement, signature) {
			t.Errorf("the replay found %+v", again.Findings)
		}
		exported := newProject(t)
		exported.network = "10.215.1"
		export := command(t, "compose", original.Dir, "--to", exported.dir).start()
		if code := export.exit(); code != 0 {
			t.Fatalf("exit %d\n%s", code, &export.said)
		}
		t.Cleanup(func() { exported.must(compose, "down", "-v", "--rmi", "all") })
		output, code := exported.tool(compose, "up", "--exit-code-from", "controller")
		if again, err := (results.Folder{Dir: exported.dir}).Result(); code != 1 || err != nil || !replay.Shows(again.Judgement, signature) {
			t.Errorf("exit %d, %v; want 1 and %s\n%s", code, err, signature, output)
		}
	})
}

func TestACampaignKeepsTheSizeOfAComposeFile(t *testing.T) {
	need(t, "docker")
	file, err := filepath.Abs("../../examples/compose/docker-compose.yml")
	expect.NoError(t, err)
	for _, faults := range []string{"none", "kill"} {
		plans := command(t, "campaign", file, "--nemesis", faults, "--seed", "1", "--dry-run").start()
		if code := plans.exit(); code != 0 || strings.Contains(plans.said.String(), "alpha: 2") {
			t.Errorf("with %s: exit %d\n%s", faults, code, &plans.said)
		}
	}
}
