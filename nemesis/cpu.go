package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// quotaPeriod is the one by which Linux enforces a container's CPU limit.
const quotaPeriod = 100 * time.Millisecond

var starveKind = plan.Kind{
	Verb:   "starve",
	Doc:    "let servers run for only a share of every 100 ms, as a tight CPU limit would",
	New:    func() plan.Args { return &starve{} },
	Lasts:  true,
	Groups: []string{cpuGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &starve{wholeVictim(d), plan.Pick[percent](d, 2, 10, 30)}, For: d.Length()}}
	},
}

type starve struct {
	onProcesses
	Share percent `yaml:"share"`
}

func (a *starve) Check(s *plan.Scope) error {
	if a.Share != 0 && (a.Share < 1 || a.Share > 99) {
		return errors.New(`"share" is how much of the time the servers run, from 1% to 99%`)
	}
	return a.onProcesses.Check(s)
}

func (a *starve) apply(ctx context.Context, s *step) error {
	share := cmp.Or(a.Share, 10)
	run := time.Duration(share.fraction() * float64(quotaPeriod))
	return a.cycle(ctx, s, "let", fmt.Sprintf("run only %v of the time", share), cluster.Cycle{Frozen: quotaPeriod - run, Run: run})
}

var stutterKind = plan.Kind{
	Verb:   "stutter",
	Doc:    "freeze servers again and again, as a run of long garbage collections would",
	New:    func() plan.Args { return &stutter{} },
	Lasts:  true,
	Groups: []string{cpuGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		return []plan.Step{{Args: &stutter{wholeVictim(d), drawMilliseconds(d, 300, 1000, 2000), drawMilliseconds(d, 100, 500)}, For: d.Length()}}
	},
}

type stutter struct {
	onProcesses
	Freeze plan.Duration `yaml:"freeze"`
	Run    plan.Duration `yaml:"run"`
}

func (a *stutter) Check(s *plan.Scope) error {
	for _, d := range []plan.Duration{a.Freeze, a.Run} {
		if d != 0 && d.Std() < time.Millisecond {
			return errors.New(`"freeze" and "run" are at least 1ms`)
		}
	}
	return a.onProcesses.Check(s)
}

func (a *stutter) apply(ctx context.Context, s *step) error {
	cycle := cluster.Cycle{Frozen: cmp.Or(a.Freeze.Std(), time.Second), Run: cmp.Or(a.Run.Std(), time.Second)}
	return a.cycle(ctx, s, "freeze", fmt.Sprintf("for %v in every %v", cycle.Frozen, cycle.Frozen+cycle.Run), cycle)
}

// cycle begins a step whose sentence has the nodes between the verb and the rest.
func (o *onProcesses) cycle(ctx context.Context, s *step, verb, rest string, cycle cluster.Cycle) error {
	nodes, err := o.having(ctx, s, state.runs)
	if err != nil {
		return err
	}
	cycle.ID, cycle.Process = s.id(), o.Process
	aim := o.aim(s, nodes)
	s.begin(verb+" "+aim+" "+rest, nodes...)
	s.lasting = &fault{
		cure: "let " + aim + " run freely",
		undo: func(ctx context.Context, heal *step) error {
			return heal.probeEach(func(nd *node) (string, error) {
				freezes, err := nd.EndCycle(ctx, cycle.ID)
				if err == nil {
					err = nd.confirmUnfrozen(ctx)
				}
				return fmt.Sprintf("%s was found stopped %d times, for %v in all", nd.slot, freezes.Count, freezes.Length.Round(time.Millisecond)), err
			})
		},
	}
	return s.probed("the processes were seen to stop", each(nodes, func(nd *node) error { return nd.BeginCycle(ctx, cycle) }))
}

// confirmUnfrozen probes that the node's processes run, unless a pause holds them.
func (nd *node) confirmUnfrozen(ctx context.Context) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.get()
	for _, process := range st.live {
		if st.paused(process) {
			continue
		}
		if err := nd.confirm(ctx, process, cluster.Running); err != nil {
			return err
		}
	}
	return nil
}
