package systems_test

import (
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/scenarios"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/dgraph"
	"github.com/sunder-harness/sunder/systems/fleet"
	"github.com/sunder-harness/sunder/systems/scylla"
)

func TestMain(m *testing.M) {
	cluster.Main()
	os.Exit(m.Run())
}

// incident is a scenario on one build of a server that sunder cannot build itself.
type incident struct {
	// name is also that of the history in testdata, recorded from a real run.
	name, scenario string
	control        bool
	// variable is the environment variable that names the build.
	variable string
	// leading is the signature of the first finding, and empty for a pass.
	leading string
	// says must be part of that finding, or of a note.
	says string
}

var incidents = []incident{
	{"fleet-clones-admitted", "fleet-cloned-machine-id", false, "SUNDER_FLEETD_0_11", "fleet/unique-identity/shared-id", "so one machine is listed for three nodes"},
	{"fleet-clones-refused", "fleet-cloned-machine-id", false, "SUNDER_FLEETD_1_0", "", "clones of n1, were refused"},
	{"fleet-distinct-ids", "fleet-cloned-machine-id", true, "SUNDER_FLEETD_0_11", "", ""},
	{"dgraph-deadlock", "dgraph-join-deadlock", false, "SUNDER_DGRAPH_DEADLOCK", "dgraph/every-node-serves/never-served", "503"},
	{"dgraph-deadlock-fixed", "dgraph-join-deadlock", true, "SUNDER_DGRAPH_1_0_7", "", ""},
	{"dgraph-stuck-joiner", "dgraph-stuck-joiner", false, "SUNDER_DGRAPH_STUCK_JOINER", "dgraph/every-node-serves/never-served", "503"},
	{"dgraph-stuck-joiner-fixed", "dgraph-stuck-joiner", true, "SUNDER_DGRAPH_1_0_7", "", ""},
	{"scylla-replaced-node-returns", "scylla-replaced-node-returns", false, "SUNDER_SCYLLA_5_2", "scylla/no-resurrection/removed-member-returns", "n3 came back as a member of ring"},
	{"scylla-replaced-node-forgotten", "scylla-replaced-node-returns", true, "SUNDER_SCYLLA_5_2", "", ""},
}

func options() harness.Options {
	return harness.Options{Systems: []systems.System{fleet.System(), dgraph.System(), scylla.System()}}
}

func (in incident) judge(t *testing.T, h *history.History) {
	t.Helper()
	j := harness.Judge(t.Context(), h, options())
	verdict, leading, said := checkers.Pass, "", j.Notes
	if in.leading != "" {
		verdict = checkers.Violation
	}
	if len(j.Findings) > 0 {
		leading, said = j.Findings[0].Signature, []string{j.Findings[0].Summary}
	}
	says := in.says == "" || slices.ContainsFunc(said, func(s string) bool { return strings.Contains(s, in.says) })
	if j.Verdict != verdict || leading != in.leading || !says {
		t.Errorf("got %s %q, saying %q (%q); want %s %q, saying %q", j.Verdict, leading, said, j.Reasons, verdict, in.leading, in.says)
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func recorded(t *testing.T, name string) *history.History {
	t.Helper()
	f := must(os.Open(filepath.Join("testdata", name+".jsonl.gz")))(t)
	defer func() { _ = f.Close() }()
	return must(history.Load(must(gzip.NewReader(f))(t)))(t)
}

func TestRecordedIncidents(t *testing.T) {
	for _, in := range incidents {
		t.Run(in.name, func(t *testing.T) { in.judge(t, recorded(t, in.name)) })
	}
}

func TestScyllasFailedJoinQuotesTheReportedErrors(t *testing.T) {
	findings := harness.Judge(t.Context(), recorded(t, "scylla-replaced-node-returns"), options()).Findings
	for _, quote := range []string{"Cannot achieve consistency level", "already exists, cancelling join"} {
		if !slices.ContainsFunc(findings, func(f checkers.Finding) bool { return f.Property == "can-join" && strings.Contains(f.Summary, quote) }) {
			t.Errorf("no finding of can-join quotes %q", quote)
		}
	}
}

func TestIncidentsOnRealServers(t *testing.T) {
	for _, in := range incidents {
		t.Run(in.name, func(t *testing.T) {
			binary := os.Getenv(in.variable)
			if binary == "" || testing.Short() {
				t.Skipf("needs a real server: set %s to its path, as docs/systems says, and leave out -short", in.variable)
			}
			o := options()
			o.Runtime, o.Out, o.Binaries = local.New(), t.TempDir(), []harness.Binary{{Path: binary}}
			clustertest.Need(t, o.Runtime)
			f := must(scenarios.Files().Open(in.scenario + ".yaml"))(t)
			defer func() { _ = f.Close() }()
			sc := must(plan.Parse(in.scenario+".yaml", f, nemesis.Kinds()))(t)
			if in.control {
				sc = must(sc.Controlled())(t)
			}
			r := must(must(harness.Prepare(sc, o))(t).Run(t.Context()))(t)
			in.judge(t, must(results.Folder{Dir: r.Dir}.History())(t))
		})
	}
}
