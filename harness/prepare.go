package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/checkers/access"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	defaultNodes = 3
	// mostClients is far beyond what a test cluster serves.
	mostClients = 4096
)

// Job is a scenario that has been resolved and validated, ready to run.
type Job struct {
	// Scenario has every default filled in. It is what the run folder saves.
	Scenario *plan.Scenario

	options   Options
	system    systems.System
	adapter   systems.Adapter
	workloads []workloads.Workload
	layout    *plan.Layout
	supplied  map[string]servers.Binary
	// later holds the main program at the versions that steps change to, where supplied.
	later      map[string]servers.Binary
	askVersion asker
	// stated is the version that the user gave, if they gave one.
	stated    string
	tailoring systems.Tailoring
	redactor  secret.Redactor
	// inImages lists the kinds of node that run in their role's image.
	inImages []string
	// noSpare is set if the runtime has no slot left for the final join.
	noSpare bool
}

// Resolve fills in the scenario's defaults, generates its steps if asked to, and
// validates it. It makes no node, and so takes the runtime to have every
// [cluster.Feature]. Every error is one of the input.
func Resolve(scenario *plan.Scenario, o Options) (*Job, error) {
	ask := func(p systems.Program, b servers.Binary) ([]byte, error) { return askHere(context.Background(), p, b) }
	return resolve(scenario, o, ask, func(cluster.Feature) error { return nil })
}

// Prepare is [PrepareContext] with no way to interrupt it.
func Prepare(scenario *plan.Scenario, o Options) (*Job, error) {
	return PrepareContext(context.Background(), scenario, o)
}

// PrepareContext is [Resolve] for the runtime as it is. If the plan needs or may
// draw a [cluster.Feature], the runtime is surveyed on idle nodes, and the plan is
// made again without what it lacks. A supplied binary that cannot run here is asked
// for its version on an idle node too. If ctx ends, so does the survey, and
// [Job.Run] with that context reports the interruption.
func PrepareContext(ctx context.Context, scenario *plan.Scenario, o Options) (*Job, error) {
	ask := func(p systems.Program, b servers.Binary) ([]byte, error) { return o.askAnywhere(ctx, p, b) }
	needsFeature := false
	job, err := resolve(scenario, o, ask, func(cluster.Feature) error {
		needsFeature = true
		return nil
	})
	if !needsFeature {
		return job, err
	}
	missing := o.survey(ctx)
	if len(missing) == 0 {
		return job, err
	}
	return resolve(scenario, o, ask, func(f cluster.Feature) error { return missing[f] })
}

func resolve(scenario *plan.Scenario, o Options, ask asker, runtimeLacks func(cluster.Feature) error) (*Job, error) {
	sc := *scenario
	j := &Job{Scenario: &sc, options: o, askVersion: ask}
	for _, part := range []func() error{j.findSystem, j.findRoleImages, j.findVersion, j.checkScripts, j.findUpgrade, j.configure, j.findWorkloads, j.checkConsistency, j.checkExpect} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	if err := j.plan(runtimeLacks); err != nil {
		return nil, err
	}
	return j, nil
}

func (j *Job) findSystem() (err error) {
	sc := j.Scenario
	j.system, err = j.options.FindSystem(sc)
	if err == nil {
		err = j.system.CheckRoles()
	}
	if err != nil {
		return sc.ErrorAt("system", err)
	}
	sc.Format = plan.Format
	if sc.SystemFile() == "" {
		sc.System = j.system.Name
	}
	if len(sc.Nodes) == 0 {
		sc.Nodes = j.system.Nodes
	}
	if len(sc.Nodes) == 0 {
		sc.Nodes = plan.Nodes{"": defaultNodes}
	}
	if sc.Seed == nil {
		// Short enough to read out, and exact in JavaScript.
		sc.Seed = new(rand.Int64N(1_000_000_000))
	}
	return nil
}

func (j *Job) findWorkloads() error {
	sc := j.Scenario
	conn := j.adapter.Connect(systems.Endpoint{})
	defer func() { _ = conn.Close() }()
	all := j.options.AllWorkloads()
	if len(sc.Workload) == 0 {
		sc.Workload = []plan.Word{plan.None}
		if i := slices.IndexFunc(all, func(w workloads.Workload) bool { return w.Fits(conn) }); i >= 0 {
			sc.Workload[0] = plan.Word(all[i].Name)
		}
	}
	for i, name := range sc.Workload {
		if name == plan.None || slices.Contains(sc.Workload[:i], name) {
			continue
		}
		w, err := nearest.Find("workload", string(name), all, func(w workloads.Workload) string { return w.Name })
		if err == nil && !w.Fits(conn) {
			err = fmt.Errorf("%s cannot serve the workload %q", j.system.Name, name)
			if _, hasUsers := conn.(workloads.Gatekeeper); hasUsers && w.Name == access.Workload {
				err = fmt.Errorf("%w without --secure", err)
			}
		}
		if err != nil {
			return sc.ErrorAt("workload", err)
		}
		j.workloads = append(j.workloads, w)
	}
	if sc.Rate == nil {
		sc.Rate = new(j.system.Pace.Rate)
	}
	switch {
	case *sc.Rate < 0:
		return sc.ErrorAt("rate", errors.New("the rate cannot be negative: 0 means flat out"))
	case sc.MaxOutage > 0 && len(j.workloads) == 0:
		return sc.ErrorAt("max-outage", errors.New("an outage is measured by a workload's writes, and this run has no workload"))
	case sc.MaxOutage > 0 && j.system.NeedsMore:
		return sc.ErrorAt("max-outage", fmt.Errorf("outages are judged while a majority is up, and %s may need more than that for a write", j.system.Name))
	case sc.Concurrency < 0 || sc.Concurrency > mostClients:
		return sc.ErrorAt("concurrency", fmt.Errorf("a workload has 1 to %d clients, not %d", mostClients, sc.Concurrency))
	}
	return nil
}

func (j *Job) checkExpect() error {
	for _, name := range j.Scenario.Expect {
		if err := nearest.Check("property", fingerprint.Property(string(name)), j.options.properties()...); err != nil {
			return j.Scenario.ErrorAt("expect", err)
		}
	}
	return nil
}

func (j *Job) plan(runtimeLacks func(cluster.Feature) error) (err error) {
	sc := j.Scenario
	subject := nemesis.OnRuntime(nemesis.Subject(j.system, j.adapter), runtimeLacks)
	hosted, isHosted := j.options.Runtime.(cluster.Hosted)
	if isHosted {
		subject.Slots = len(hosted.Hosts())
	}
	if j.options.Faults != nil || len(sc.Steps) == 0 {
		sc.TimeLimit = cmp.Or(sc.TimeLimit, plan.Duration(j.system.Pace.TimeLimit))
	}
	if j.options.Faults != nil {
		sc.MaySkip = true
		sc.Steps, err = plan.Generate(sc, j.options.Faults, subject, j.options.Kinds())
		if err != nil {
			return err
		}
	}
	j.layout, err = plan.Validate(sc, subject, j.options.Kinds())
	if err != nil {
		return err
	}
	j.system.Programs = slices.DeleteFunc(slices.Clone(j.system.Programs), func(p systems.Program) bool {
		return p.Verb != "" && !slices.ContainsFunc(sc.Steps, func(s plan.Step) bool { return s.Verb == p.Verb })
	})
	if sc.Concurrency == 0 {
		// Two on each node, so that one can read while the other waits on a write.
		for _, slot := range j.layout.Slots {
			if slot.Kind != "" && (j.system.Role(slot.Kind).TakesClients) {
				sc.Concurrency += 2
			}
		}
	}
	if err := j.planUpgrade(subject); err != nil {
		return err
	}
	if err := j.checkVersions(); err != nil {
		return err
	}
	j.noSpare = isHosted && len(j.layout.Slots) >= subject.Slots
	if !j.noSpare {
		j.layout.AddSpare()
	}
	if isHosted {
		return hosted.Check(cluster.Spec{Nodes: j.layout.Names(), Image: j.options.Image, Keep: j.options.Keep})
	}
	return nil
}
