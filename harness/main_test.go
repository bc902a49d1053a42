package harness_test

import (
	"os"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

func TestMain(m *testing.M) {
	cluster.Main()
	os.Exit(m.Run())
}

// run runs a scenario on real servers, by default on the local runtime.
func run(t *testing.T, scenario string, o harness.Options) (results.Result, *history.History) {
	t.Helper()
	if o.Runtime == nil {
		o.Runtime = local.New()
	}
	clustertest.Need(t, o.Runtime)
	if o.Out = t.TempDir(); o.Systems == nil {
		o.Systems = []systems.System{etcd.System(), consul.System()}
	}
	sc, err := plan.Parse("test.yaml", strings.NewReader(scenario), nemesis.Kinds())
	if err != nil {
		t.Fatal(err)
	}
	job, err := harness.Prepare(sc, o)
	if err != nil {
		t.Fatal(err)
	}
	r, err := job.Run(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	h, err := results.Folder{Dir: r.Dir}.History()
	if err != nil {
		t.Fatal(err)
	}
	return r, h
}

func wantExit(t *testing.T, r results.Result, code int, reason string) {
	t.Helper()
	if r.Verdict.ExitCode() != code || !strings.Contains(strings.Join(r.Reasons, "\n"), reason) {
		t.Fatalf("got %s for %q with findings %+v, want exit %d for %q", r.Verdict, r.Reasons, r.Findings, code, reason)
	}
}

// steps lists the closing events of the steps with a verb.
func steps(h *history.History, verb string) []history.Event {
	var found []history.Event
	for _, e := range h.Events {
		if e.Step != nil && e.Step.Verb == verb && e.Step.Outcome != history.Begin {
			found = append(found, e)
		}
	}
	return found
}

// identities lists what a node has been, one entry for each boot.
func identities(h *history.History, node string) []history.Identity {
	var boots []history.Identity
	for _, e := range h.Events {
		if id := e.Identity; id != nil && id.Node == node {
			boots = append(boots[:id.Boot-1], *id)
		}
	}
	return boots
}
