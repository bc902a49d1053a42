package nemesis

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
	"github.com/sunder-harness/sunder/systems"
)

// permit excuses a server's exit. None excuses a runtime error.
type permit struct {
	step   int
	reason string
	// panics extends it to a deliberate panic, which is how many servers refuse to go on.
	panics  bool
	granted time.Duration
}

func (s *step) permitExit(reason string) permit {
	return permit{step: s.id(), reason: reason, granted: s.n.cfg.Log.Now()}
}

func (s *step) permitPanic(reason string) permit {
	p := s.permitExit(reason)
	p.panics = true
	return p
}

func (p permit) covers(end crash.Ending) bool {
	return p.reason != "" && (!end.Crashed || p.panics && !end.RuntimeError)
}

// exited records an exit, with the permit that excuses it, if any does.
func (n *Nemesis) exited(nd *node, e cluster.Exit) {
	exit := &history.Exit{
		Node: nd.slot, Process: e.Process, Tail: nd.takeTail(e.Process),
		Code: e.Code, Signal: e.Signal, OutOfMemory: e.OutOfMemory,
	}
	end := crash.Read(exit.Tail, e.Code, e.Signal)
	cloned := len(n.where(func(st state) bool { return st.CloneOf == nd.slot && st.running() })) > 0
	var (
		idle                      systems.Conn
		refused, restart, orphans bool
	)
	nd.set(func(st *state) {
		exit.Boot = st.Boot
		asked := st.asked.reason != "" && (st.askedOf == "" || st.askedOf == e.Process)
		if !cloned && n.hasRecovered(*st, asked) {
			st.permit = permit{}
		}
		excuse := cmp.Or(st.full, st.permit)
		switch {
		case asked && st.asked.covers(end):
			excuse, exit.Tail = st.asked, nil
		case asked || excuse.reason != "":
		case n.isMisconfigured(*st, e, end):
			refused, exit.Permit = true, "it would not start"
		case n.cfg.Layout.DataSize > 0 && strings.Contains(strings.ToLower(strings.Join(exit.Tail, "\n")), "no space left on device"):
			excuse = permit{reason: "it outgrew the small disk that disk-full needs", panics: true}
		}
		if excuse.covers(end) {
			exit.Step, exit.Permit = excuse.step, excuse.reason
		}
		if !asked {
			failed := e.Code != 0 || e.Signal != ""
			restart = failed && n.supervised(nd) && st.standing == member && st.restarts < maxRestarts
			st.exitCause, orphans = cmp.Or(end.Refusal, end.Message), len(st.live) > 1
		}
		if orphans {
			st.asked, st.askedOf = permit{step: st.permit.step, reason: e.Process + " had exited beside it", panics: true}, ""
		}
		n.cfg.Log.Append(history.Event{Exit: exit})
		st.live = slices.DeleteFunc(slices.Clone(st.live), func(p string) bool { return p == e.Process })
		if !st.running() {
			idle, st.conn = st.conn, nil
		}
	})
	if idle != nil {
		_ = idle.Close()
	}
	if orphans && n.life.Err() == nil {
		n.tasks.Go(func() { n.killRest(nd, exit.Boot) })
	}
	switch {
	case refused:
		n.cfg.Abort(fmt.Errorf("%s on %s would not start: it exited with status %d, and its log ends:\n%s",
			e.Process, nd.slot, e.Code, strings.Join(exit.Tail, "\n")))
	case restart && n.life.Err() == nil:
		n.tasks.Go(func() { n.supervise(nd, exit.Boot) })
	}
}

// hasRecovered reports whether a member's permit has run out, as its boot ends.
// A boot that served has got over whatever the permit was for, so the permit does
// not pass to the next. Within that boot it lasts until the member has served for a deadline.
func (n *Nemesis) hasRecovered(st state, asked bool) bool {
	// A change of members that is unfinished may yet take effect.
	if st.standing != member || st.busy && !st.permit.panics {
		return false
	}
	served := n.cfg.Board.servedFor(st.Node, st.permit.granted)
	return served >= n.rules.Deadline || asked && served > 0
}

// isMisconfigured reports whether a founding node has exited before it first
// answered, with no fault applied. Its configuration or its machine is then
// taken to be wrong, which is an error and no finding. A panic counts as that
// only with a user's own file, since etcd answers some mistakes in one so.
func (n *Nemesis) isMisconfigured(st state, e cluster.Exit, end crash.Ending) bool {
	board := n.cfg.Board
	if !st.founder || st.Boot > 1 || e.Signal != "" || board.heardFrom(st.Node) || board.serves(st.Node) || board.faulted() {
		return false
	}
	return !end.Crashed || end.Exception || n.cfg.Scenario.Config != ""
}

// killRest ends the other processes of a boot that has lost one. Half a node
// would count as running, and nothing would start it again.
func (n *Nemesis) killRest(nd *node, boot int) {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.get()
	if st.Boot != boot {
		return
	}
	for _, process := range slices.Backward(st.processes) {
		if err := nd.signal(n.life, process, cluster.Kill); err != nil && n.life.Err() == nil {
			n.cfg.Abort(err)
		}
	}
}

// supervise starts a failed server again, unless a step has got there first.
func (n *Nemesis) supervise(nd *node, boot int) {
	if pause.For(n.life, restartDelay) != nil {
		return
	}
	if st := nd.get(); st.Boot != boot || st.downBy != 0 || st.standing != member {
		return
	}
	nd.set(func(st *state) { st.restarts++ })
	err := n.own("start").run(func(s *step) error {
		s.begin("restart "+nd.slot+" after its failure, as a supervisor would", nd)
		return n.launch(n.life, s, nd)
	})
	if failure(err) != nil && n.life.Err() == nil {
		n.cfg.Abort(err)
	}
}
