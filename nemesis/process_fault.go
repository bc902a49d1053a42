package nemesis

import (
	"context"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
)

// processFault is a pause, a kill or a stop that is in force on a node. They
// overlap freely: a process is continued, or started again, when the last one
// that covers it ends. A step that itself stops or starts the node ends them all.
type processFault struct {
	step int
	// process is empty for all of the node's.
	process string
	// pause tells a pause from a kill or a stop.
	pause bool
}

func (f processFault) covers(process string) bool { return f.process == "" || f.process == process }

func (s state) covered(process string) bool {
	return slices.ContainsFunc(s.faults, func(f processFault) bool { return f.covers(process) })
}

func (s state) keptDown(process string) bool {
	return slices.ContainsFunc(s.faults, func(f processFault) bool { return !f.pause && f.covers(process) })
}

func (s state) paused(process string) bool {
	return slices.ContainsFunc(s.faults, func(f processFault) bool { return f.pause && f.covers(process) })
}

// due lists the processes that are not running, and that no fault covers.
func (s state) due() []string {
	return slices.DeleteFunc(slices.Clone(s.processes), func(p string) bool { return s.runs(p) || s.covered(p) })
}

// impose adds a fault, and confirms that its processes are stopped or gone.
func (n *Nemesis) impose(ctx context.Context, s *step, nd *node, f processFault, sig cluster.Signal) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	nd.set(func(st *state) { st.faults = append(slices.Clip(st.faults), f) })
	if !f.pause {
		return n.terminate(ctx, s, nd, f.process, sig)
	}
	return nd.drive(ctx, f.covers, sig, cluster.Paused)
}

// release ends a fault, if it is still there, and lets the processes run that no other covers.
func (n *Nemesis) release(ctx context.Context, s *step, nd *node, f processFault) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.get()
	if !slices.Contains(st.faults, f) {
		return nil
	}
	// The node must not count as up before it runs, so the fault is removed last.
	st.faults = slices.DeleteFunc(slices.Clone(st.faults), func(other processFault) bool { return other == f })
	resumes := func(process string) bool { return f.pause && f.covers(process) && !st.paused(process) }
	if err := nd.drive(ctx, resumes, cluster.Continue, cluster.Running); err != nil {
		return err
	}
	restart := st.restartDue || !f.pause
	nd.set(func(now *state) { now.faults, now.restartDue = st.faults, restart })
	if !restart || len(st.due()) == 0 || st.standing != member && st.standing != clone {
		return nil
	}
	return n.startDue(ctx, s, nd)
}

// drive signals the chosen processes that are live, and confirms the state that they reach.
func (nd *node) drive(ctx context.Context, chosen func(process string) bool, sig cluster.Signal, want cluster.State) error {
	for _, process := range nd.get().live {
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

// whileFrozen calls do while the node's processes are stopped, so that its data is of one moment.
func (s *step) whileFrozen(ctx context.Context, nd *node, do func() error) error {
	f := processFault{step: s.id(), pause: true}
	err := s.n.impose(ctx, s, nd, f, cluster.Stop)
	if err == nil {
		err = do()
	}
	if failed := s.n.release(context.WithoutCancel(ctx), s, nd, f); failed != nil {
		return failed
	}
	return err
}

// imposeOnAll carries out a pause, a kill or a stop that has begun. The probes say
// what was seen after the fault and after its heal.
func (s *step) imposeOnAll(ctx context.Context, sig cluster.Signal, cure, probe, healProbe string) error {
	f := processFault{step: s.id(), process: s.rec.Process, pause: sig == cluster.Stop}
	inForce := func(nd *node) bool {
		st := nd.get()
		return slices.Contains(st.faults, f) && (f.pause || st.standing == member || st.standing == clone)
	}
	over := func() bool { return !slices.ContainsFunc(s.nodes, inForce) }
	s.lasting = &fault{
		cure: cure,
		over: over,
		undo: func(ctx context.Context, heal *step) error {
			wasOver := over()
			err := each(s.nodes, func(nd *node) error { return s.n.release(ctx, heal, nd, f) })
			overlapped := slices.DeleteFunc(slices.Clone(s.nodes), func(nd *node) bool {
				st := nd.get()
				return !slices.ContainsFunc(st.processes, func(p string) bool { return f.covers(p) && st.covered(p) })
			})
			switch {
			case wasOver:
				return err
			case len(overlapped) > 0:
				return heal.probed("another fault still covers "+list(overlapped), err)
			}
			return heal.probed(healProbe, err)
		},
	}
	return s.probed(probe, each(s.nodes, func(nd *node) error {
		err := s.n.impose(ctx, s, nd, f, sig)
		if err == nil {
			s.n.expectSilence(s, nd)
		}
		return err
	}))
}
