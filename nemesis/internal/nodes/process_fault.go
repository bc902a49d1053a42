package nodes

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
)

// ProcessFault is a pause, a kill or a stop that is in force on a node. They
// overlap freely: a process is continued, or started again, when the last one
// that covers it ends. A step that itself stops or starts the node ends them all.
type ProcessFault struct {
	Step int
	// Process is empty for all of the node's.
	Process string
	// Signal is Stop for a pause, and otherwise Kill or Term.
	Signal cluster.Signal
}

func (f ProcessFault) pauses() bool { return f.Signal == cluster.Stop }

func (f ProcessFault) covers(process string) bool { return f.Process == "" || f.Process == process }

func (s State) covered(process string) bool {
	return slices.ContainsFunc(s.faults, func(f ProcessFault) bool { return f.covers(process) })
}

func (s State) paused(process string) bool {
	return slices.ContainsFunc(s.faults, func(f ProcessFault) bool { return f.pauses() && f.covers(process) })
}

// KeptDown reports whether a kill or a stop covers the process.
func (s State) KeptDown(process string) bool {
	return slices.ContainsFunc(s.faults, func(f ProcessFault) bool { return !f.pauses() && f.covers(process) })
}

// InForce reports whether the fault is still in force on the node. A kill or a stop is not,
// once the node has been removed or lost.
func (s State) InForce(f ProcessFault) bool {
	return slices.Contains(s.faults, f) && (f.pauses() || s.ShouldRun())
}

// Overlaps reports whether one of the node's faults covers a process that f covers.
func (s State) Overlaps(f ProcessFault) bool {
	return slices.ContainsFunc(s.Processes, func(p string) bool { return f.covers(p) && s.covered(p) })
}

// missing lists the processes that are not running, and that no fault covers.
func (s State) missing() []string {
	return slices.DeleteFunc(slices.Clone(s.Processes), func(p string) bool { return s.Runs(p) || s.covered(p) })
}

// Impose adds a fault, and confirms that its processes are stopped or gone. It does nothing on a
// halted node: the step that halted it decides when it starts, and the fault's heal would start it too early.
func (nd *Node) Impose(ctx context.Context, f ProcessFault) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	if nd.State().Halted {
		return nil
	}
	nd.set(func(st *State) { st.faults = append(slices.Clip(st.faults), f) })
	if !f.pauses() {
		return nd.terminate(ctx, f.Step, f.Process, f.Signal)
	}
	return nd.signalAndConfirm(ctx, f.covers, f.Signal, cluster.Paused)
}

// Release ends a fault, if it is still there. It continues or starts each process that no
// other fault covers.
func (nd *Node) Release(ctx context.Context, step int, f ProcessFault) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.State()
	if !slices.Contains(st.faults, f) {
		return nil
	}
	// The node must not count as up before its processes run. So the fault is removed from
	// this copy now, and from the node's state only after they have been continued.
	st.faults = slices.DeleteFunc(slices.Clone(st.faults), func(other ProcessFault) bool { return other == f })
	resumes := func(process string) bool { return f.pauses() && f.covers(process) && !st.paused(process) }
	if err := nd.signalAndConfirm(ctx, resumes, cluster.Continue, cluster.Running); err != nil {
		return err
	}
	restart := st.RestartDue || !f.pauses()
	nd.set(func(now *State) { now.faults, now.RestartDue = st.faults, restart })
	if !restart || len(st.missing()) == 0 || !st.ShouldRun() {
		return nil
	}
	return nd.startMissing(ctx, step)
}

// signalAndConfirm signals the chosen processes that are live, and confirms the state that they reach.
func (nd *Node) signalAndConfirm(ctx context.Context, chosen func(process string) bool, sig cluster.Signal, want cluster.State) error {
	for _, process := range nd.State().live {
		if !chosen(process) {
			continue
		}
		if err := nd.signal(ctx, process, sig); err != nil {
			return err
		}
		if err := nd.confirm(ctx, process, want); err != nil {
			return err
		}
	}
	return nil
}

// ConfirmUnfrozen probes that the node's processes run, unless a pause holds them.
func (nd *Node) ConfirmUnfrozen(ctx context.Context) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.State()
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

// WhileFrozen calls do while the node's processes are paused, so that its data does not change meanwhile.
func (nd *Node) WhileFrozen(ctx context.Context, step int, do func() error) error {
	f := ProcessFault{Step: step, Signal: cluster.Stop}
	err := nd.Impose(ctx, f)
	if err == nil {
		err = do()
	}
	if failed := nd.Release(context.WithoutCancel(ctx), step, f); failed != nil {
		return failed
	}
	return err
}

// WhileAllFrozen calls do while every server is paused. It is for the end of a run, and does
// not probe that the signals took effect.
func (c *Cluster) WhileAllFrozen(ctx context.Context, do func()) error {
	send := func(ctx context.Context, sig cluster.Signal) error {
		var all errgroup.Group
		for _, nd := range c.Where(State.Running) {
			all.Go(func() (err error) {
				st := nd.State()
				for _, process := range st.live {
					if !st.paused(process) {
						err = errors.Join(err, nd.signal(ctx, process, sig))
					}
				}
				return err
			})
		}
		return all.Wait()
	}
	err := send(ctx, cluster.Stop)
	do()
	return errors.Join(err, send(context.WithoutCancel(ctx), cluster.Continue))
}
