package nodes

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

const (
	// RestartDelay is how long a supervisor waits before it starts a failed server.
	RestartDelay = time.Second
	maxRestarts  = 20
)

// exited records an exit, with the permit that excuses it, if any does.
func (nd *Node) exited(e cluster.Exit) {
	c := nd.cluster
	exit := &history.Exit{
		Node: nd.Slot, Process: e.Process, Tail: nd.takeTail(e.Process),
		Code: e.Code, Signal: e.Signal, OutOfMemory: e.OutOfMemory,
	}
	end := crash.Read(exit.Tail, e.Code, e.Signal)
	cloned := len(c.Where(func(st State) bool { return st.CloneOf == nd.Slot && st.Running() })) > 0
	var (
		unused                           systems.Conn
		misconfigured, restart, killRest bool
	)
	nd.set(func(st *State) {
		exit.Boot = st.Boot
		// A breakpoint has its step's ID. That step hears of the kill later, and ends the other processes.
		if e.Breakpoint != 0 {
			st.DownBy, st.stopping, st.stoppingOnly = e.Breakpoint, nd.permitExit(e.Breakpoint, "it was killed at a crash point"), ""
		}
		byStep := st.stopping.given() && (st.stoppingOnly == "" || st.stoppingOnly == e.Process)
		if !cloned && c.hasRecovered(*st, byStep) {
			st.permit = permit{}
		}
		excuse := cmp.Or(cmp.Or(st.faultPermits...), st.permit)
		switch {
		case byStep && st.stopping.covers(end):
			excuse, exit.Tail = st.stopping, nil
		case byStep || excuse.given():
		case c.System.Role(st.Kind).Restarts && e.Code != 0 && !c.Board.Faulted() && c.Board.ServedFor(st.Node, 0) == 0 && st.restarts < maxRestarts:
			excuse = permit{reason: "it relies on its restart policy until it first serves", panics: true}
		case c.isMisconfigured(*st, e, end):
			misconfigured, exit.Permit = true, "it would not start"
		case c.Layout.DataSize > 0 && strings.Contains(strings.ToLower(strings.Join(exit.Tail, "\n")), "no space left on device"):
			excuse = permit{reason: "it outgrew the small disk that disk-full needs", panics: true}
		}
		if excuse.covers(end) {
			exit.Step, exit.Permit = excuse.step, excuse.reason
		}
		if !byStep {
			failed := e.Code != 0 || e.Signal != ""
			restart = failed && nd.supervised(st.Kind) && st.IsMember() && st.restarts < maxRestarts
			st.ExitCause, killRest = cmp.Or(end.Refusal, end.Message), len(st.live) > 1
		}
		if killRest {
			st.stopping, st.stoppingOnly = permit{step: st.permit.step, reason: e.Process + " had exited beside it", panics: true}, ""
		}
		c.Log.Append(history.Event{Exit: exit})
		st.live = slices.DeleteFunc(slices.Clone(st.live), func(p string) bool { return p == e.Process })
		if !st.Running() {
			unused, st.Conn = st.Conn, nil
		}
	})
	if unused != nil {
		_ = unused.Close()
	}
	if killRest && c.life.Err() == nil {
		c.background.Go(func() { nd.killRest(exit.Boot) })
	}
	switch {
	case misconfigured:
		c.Abort(fmt.Errorf("%s on %s would not start: it exited with status %d, and its log ends:\n%s",
			e.Process, nd.Slot, e.Code, strings.Join(exit.Tail, "\n")))
	case restart && c.life.Err() == nil:
		c.background.Go(func() { nd.supervise(exit.Boot) })
	}
}

// isMisconfigured reports whether a founding node has exited before it first answered, with no
// fault applied. Its configuration or its machine is then taken to be wrong, which is an error
// of the run and not a finding. A panic counts only if the user supplied the configuration,
// since etcd panics on some mistakes in it. Any node that a step gave settings to is
// misconfigured if it gives up before it serves.
func (c *Cluster) isMisconfigured(st State, e cluster.Exit, end crash.Ending) bool {
	if st.adjusted && e.Signal == "" && !end.Crashed && c.Board.ServedFor(st.Node, 0) == 0 {
		return true
	}
	if !st.Founder || st.Boot > 1 || e.Signal != "" || c.Board.HeardFrom(st.Node) || c.Board.Serves(st.Node) || c.Board.Faulted() {
		return false
	}
	return !end.Crashed || end.Exception || c.Scenario.Config != ""
}

// killRest kills a node's remaining processes after one of them has exited by itself.
// Otherwise the node would count as running, and nothing would start it again.
func (nd *Node) killRest(boot int) {
	nd.control.Lock()
	defer nd.control.Unlock()
	c, st := nd.cluster, nd.State()
	if st.Boot != boot {
		return
	}
	for _, process := range slices.Backward(st.Processes) {
		if err := nd.signal(c.life, process, cluster.Kill); err != nil && c.life.Err() == nil {
			c.Abort(err)
		}
	}
}

func (nd *Node) supervised(kind string) bool {
	list := nd.cluster.Scenario.RestartOnFailure
	return slices.Contains(list, plan.All) || slices.Contains(list, plan.Word(nd.Slot)) || nd.cluster.System.Role(kind).Restarts
}

// supervise starts a failed server again, unless a step has got there first.
func (nd *Node) supervise(boot int) {
	c := nd.cluster
	if pause.For(c.life, RestartDelay) != nil {
		return
	}
	if st := nd.State(); st.Boot != boot || st.DownBy != 0 || !st.IsMember() {
		return
	}
	nd.set(func(st *State) { st.restarts++ })
	if err := c.Restart(c.life, nd); err != nil && c.life.Err() == nil {
		c.Abort(err)
	}
}
