package nodes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/pause"
)

const (
	// StopGrace is how long a server has to stop by itself, as under Kubernetes.
	StopGrace = 30 * time.Second
	// signalGrace is how long the kernel has to act on a signal.
	signalGrace = 15 * time.Second
)

// Halt ends the node's processes, and confirms that they are gone. It ends the
// node's process faults, since the step now decides when the node starts.
func (nd *Node) Halt(ctx context.Context, step int, sig cluster.Signal) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	nd.allowAnswers()
	err := nd.terminate(ctx, step, "", sig)
	if err == nil {
		nd.set(func(st *State) { st.faults, st.RestartDue, st.Halted = nil, false, true })
	}
	return err
}

// terminate ends the process that only names, or all the node's processes if only is empty.
func (nd *Node) terminate(ctx context.Context, step int, only string, sig cluster.Signal) error {
	processes := nd.State().Processes
	if only != "" {
		processes = []string{only}
	}
	nd.set(func(st *State) {
		if only == "" || slices.Equal(st.live, processes) {
			st.DownBy = step
		}
		// If the whole node is going down already, that excuses this exit too.
		if only == "" || !st.stopping.given() {
			st.stopping, st.stoppingOnly = nd.permitExit(step, "it was sent "+string(sig)), only
		}
	})
	defer nd.set(func(st *State) {
		if st.stoppingOnly != "" {
			st.stopping, st.stoppingOnly = permit{}, ""
		}
	})
	for _, process := range slices.Backward(processes) {
		if sig != cluster.Kill {
			// A paused process would never see the request.
			if err := nd.signal(ctx, process, sig, cluster.Continue); err != nil {
				return err
			}
			if _, err := nd.awaitState(ctx, process, cluster.Gone, StopGrace); err != nil {
				return err
			}
		}
		if err := nd.signal(ctx, process, cluster.Kill); err != nil {
			return err
		}
		if err := nd.confirm(ctx, process, cluster.Gone); err != nil {
			return err
		}
	}
	reported, err := pause.Until(ctx, signalGrace, func() bool { return !slices.ContainsFunc(processes, nd.State().Runs) })
	if err == nil && !reported {
		err = fmt.Errorf("the agent of %s did not report the exit of its server", nd.Slot)
	}
	return err
}

// signal sends signals to a process, if it is still there.
func (nd *Node) signal(ctx context.Context, process string, signals ...cluster.Signal) error {
	for _, sig := range signals {
		if sig == cluster.Continue {
			nd.allowAnswers()
		}
		if err := nd.Signal(ctx, process, sig); err != nil && !errors.Is(err, cluster.ErrNotRunning) {
			return err
		}
	}
	return nil
}

// awaitState reports whether a process gets to a state, or is gone, within the bound.
func (nd *Node) awaitState(ctx context.Context, process string, want cluster.State, bound time.Duration) (bool, error) {
	var failed error
	ok, err := pause.Until(ctx, bound, func() bool {
		var got cluster.State
		got, failed = nd.Agent.State(ctx, process)
		return failed != nil || got == want || got == cluster.Gone
	})
	return ok, errors.Join(err, failed)
}

// confirm is the probe of a process fault.
func (nd *Node) confirm(ctx context.Context, process string, want cluster.State) error {
	ok, err := nd.awaitState(ctx, process, want, signalGrace)
	if err == nil && !ok {
		err = fmt.Errorf("the step did not take effect: %s on %s is not %v", process, nd.Slot, want)
	}
	return err
}
