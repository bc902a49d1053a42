package patroni_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/testkit"

	_ "embed"
)

//go:embed lost-writes.yaml
var lostWrites string

var everywhere = flag.Bool("everywhere", false, "try both kinds of replication on both runtimes, and not one on each")

// detailed reports whether an operation is an add with the driver's detail. One that got no answer has none to give.
func detailed(op checkers.WitnessOp) bool {
	return strings.HasPrefix(op.Text, "add ") && (op.Outcome == history.Unknown || strings.Contains(op.Text, "[LSN "))
}

func TestOnlyAsynchronousReplicationLosesWrites(t *testing.T) {
	version := installed(t)
	for i, c := range [][2]string{{"docker", "asynchronous"}, {"local", "synchronous"}, {"local", "asynchronous"}, {"docker", "synchronous"}} {
		if i >= 2 && !*everywhere {
			break
		}
		t.Run(c[0]+"/"+c[1], func(t *testing.T) {
			var o harness.Options
			if c[0] == "docker" {
				o.Runtime = docker.New()
				clustertest.Need(t, o.Runtime)
				o.Image = testkit.Image(t, []string{"patroni", "postgresql-" + version, "etcd-server", "python3-etcd", "dash", "coreutils", "libc-bin"}, nil)
			}
			scenario := strings.Replace(lostWrites, "{replication: asynchronous}", fmt.Sprintf("{replication: %s, postgresql: %s}", c[1], version), 1)
			r := sundertest.Run(t, scenario, o)
			i := slices.IndexFunc(r.Findings, func(f checkers.Finding) bool { return f.Kind == "lost-element" })
			switch checked := slices.ContainsFunc(r.Properties, func(p checkers.Property) bool { return p.Name == "set" && p.Status == checkers.Held }); {
			case c[1] == "synchronous" && !checked:
				t.Error("the writes were not seen to be kept")
			case c[1] == "synchronous":
			case i < 0:
				t.Error("no write was lost")
			case !strings.Contains(r.Findings[i].Summary, `during "cut `) || !slices.ContainsFunc(r.Findings[i].Witness, detailed):
				t.Errorf("the finding lacks its fault, or the driver's detail: %+v", r.Findings[i])
			}
		})
	}
}
