// Package planted_test plants defects in a stand-in cluster, and has the whole
// harness look for each. The same scenario without the defect must pass.
package planted_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
)

// atOnce is how many clusters run side by side. They mostly wait.
const atOnce = 6

func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == nodeRole {
		runNode(os.Args[2], os.Args[3])
	}
	cluster.Main()
	os.Exit(m.Run())
}

// defect serves a request in place of the hub, and mostly leaves it to hub.serve.
type defect func(h *hub, r request) response

// planted is a defect, the scenario that meets it, and what must come of it.
type planted struct {
	name, scenario string
	defect         defect
	// want lists findings, each as its property or as more of its fingerprint.
	// Or it is a verdict other than a violation, or noPass.
	want string
	// says is a part of the leading finding, or else of a reason. For a pass it is the permit of an exit.
	says string
}

// noPass is for a defect that leaves a finding or a doubt, as its timing has it.
const noPass = "no pass"

func allPlanted() []planted {
	return slices.Concat(recoveryDefects, membershipDefects, exitDefects, joinDefects, clientDefects, storeDefects, leaseDefects, userDefects, serviceDefects)
}

// run runs a scenario on the stand-in. A machine that is too busy gives no
// verdict, so a run that could not decide is made again.
func run(t *testing.T, scenario string, d defect, want checkers.Verdict, change ...func(*harness.Options)) (r results.Result) {
	t.Helper()
	for range 4 {
		h := startHub(t, d)
		o := harness.Options{Runtime: local.New(), Out: t.TempDir(), Systems: []systems.System{standIn(h)}, Progress: h.follow}
		for _, f := range change {
			f(&o)
		}
		sc, err := plan.Parse("planted.yaml", strings.NewReader("system: stand-in\nseed: 1\n"+scenario), o.Kinds())
		expect.NoError(t, err)
		job, err := harness.Prepare(sc, o)
		expect.NoError(t, err)
		r, err = job.Run(t.Context())
		expect.NoError(t, err)
		if r.Verdict != checkers.Inconclusive && !stalled(r) || r.Verdict == checkers.Inconclusive && want == checkers.Inconclusive {
			break
		}
	}
	return r
}

// stalled reports whether stalls kept a property of the run from being decided.
func stalled(r results.Result) bool {
	return slices.ContainsFunc(r.Reasons, func(reason string) bool { return strings.Contains(reason, "the machine stalled") })
}

func isStall(e history.Event) bool { return e.Stall != nil }

func historyOf(t *testing.T, r results.Result) *history.History {
	h, err := results.Folder{Dir: r.Dir}.History()
	expect.NoError(t, err)
	return h
}

func told(r results.Result) string {
	lines := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		lines = append(lines, f.Fingerprint+": "+f.Summary)
	}
	return strings.Join(append(lines, r.Reasons...), "\n")
}

func (p planted) verdict() checkers.Verdict {
	if verdict := checkers.Verdict(p.want); verdict == checkers.Pass || verdict == checkers.Inconclusive {
		return verdict
	}
	if p.want == noPass {
		return checkers.Inconclusive
	}
	return checkers.Violation
}

func (p planted) twin() planted { return planted{scenario: p.scenario, want: string(checkers.Pass)} }

// check gives a defect three runs, since the trace that it leaves in two seconds can depend on
// timing. A checker that is blind to it still fails. A run that must pass gets a second try only
// if the machine stalled in it, since the stand-in's deadline is a mere four seconds.
func (p planted) check(t *testing.T, change ...func(*harness.Options)) {
	for try := 1; ; try++ {
		r := run(t, p.scenario, p.defect, p.verdict(), change...)
		t.Log(told(r))
		shortfall := p.shortfall(t, r)
		switch {
		case shortfall == "":
			return
		case try == 3 || p.verdict() == checkers.Pass && !slices.ContainsFunc(historyOf(t, r).Events, isStall):
			t.Fatal(shortfall)
		}
		t.Logf("run %d fell short: %s", try, shortfall)
	}
}

// shortfall says how a result differs from what must come of the defect, or is empty.
func (p planted) shortfall(t *testing.T, r results.Result) string {
	if r.Verdict != p.verdict() && (p.want != noPass || r.Verdict != checkers.Violation) {
		return "want " + p.want
	}
	headline := strings.Join(r.Reasons, "\n")
	switch r.Verdict {
	case checkers.Violation:
		headline = r.Findings[0].Summary
	case checkers.Pass:
		for _, e := range historyOf(t, r).Events {
			if e.Exit != nil {
				headline += e.Exit.Permit + "\n"
			}
		}
	}
	for want := range strings.FieldsSeq(p.want) {
		shows := func(f checkers.Finding) bool { return strings.HasPrefix(f.Fingerprint+"/", "stand-in/"+want+"/") }
		if p.verdict() == checkers.Violation && !slices.ContainsFunc(r.Findings, shows) {
			return "no finding is " + want
		}
	}
	if !strings.Contains(headline, p.says) {
		return fmt.Sprintf("the result does not begin by saying %q", p.says)
	}
	return ""
}

func TestEachDefectIsCaughtAndItsTwinPasses(t *testing.T) {
	clustertest.Need(t, local.New())
	var (
		runs  errgroup.Group
		twins sync.Map
	)
	runs.SetLimit(atOnce)
	for _, p := range allPlanted() {
		runs.Go(func() error {
			t.Run(p.name, func(t *testing.T) {
				p.check(t)
				// Defects that share a scenario share a twin.
				if _, taken := twins.LoadOrStore(p.scenario, true); !taken {
					t.Run("healthy", func(t *testing.T) { p.twin().check(t) })
				}
			})
			return nil
		})
	}
	_ = runs.Wait() // failures are the subtests'
}

func TestEveryPropertyAndWorkloadHasADefect(t *testing.T) {
	var wanted, scenarios string
	for _, p := range allPlanted() {
		wanted, scenarios = wanted+" "+p.want, scenarios+p.scenario
	}
	o := harness.Options{Systems: []systems.System{standIn(nil)}}
	for _, w := range o.AllWorkloads() {
		if !strings.Contains(scenarios, fmt.Sprintf("workload: %s\n", w.Name)) {
			t.Errorf("no defect meets the workload %s", w.Name)
		}
	}
	// The error for an unknown property lists the known ones.
	_, err := harness.Prepare(&plan.Scenario{System: "stand-in", Expect: []plan.Word{"?"}}, harness.Options{Systems: o.Systems, Runtime: local.New()})
	_, known, listed := strings.Cut(strings.TrimSuffix(fmt.Sprint(err), ")"), "(valid: ")
	if !listed {
		t.Fatal(err)
	}
	for property := range strings.SplitSeq(known, ", ") {
		if !strings.Contains(wanted, " "+property) {
			t.Errorf("no defect breaks %s", property)
		}
	}
}
