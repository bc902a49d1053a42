package nemesis

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/internal/agent"
	"github.com/sunder-harness/sunder/systems"
)

const (
	// stopGrace is how long a server has to stop by itself, as under Kubernetes.
	stopGrace = 30 * time.Second
	// signalGrace is how long the kernel has to act on a signal.
	signalGrace = 15 * time.Second
	// A supervisor waits restartDelay, and gives up after maxRestarts.
	restartDelay = time.Second
	maxRestarts  = 20
)

// launch starts the node's processes under its present identity, unless they
// are all running. It ends the node's process faults.
func (n *Nemesis) launch(ctx context.Context, s *step, nd *node) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	st := nd.get()
	if st.whole() {
		return nil
	}
	if st.running() {
		if err := n.terminate(ctx, s, nd, "", cluster.Kill); err != nil {
			return err
		}
	}
	nd.set(func(st *state) { st.faults = nil })
	return n.startDue(ctx, s, nd)
}

// startDue starts the processes that are neither running nor under a fault. That begins a
// new boot even if others kept running, since the node may have forgotten things.
func (n *Nemesis) startDue(ctx context.Context, s *step, nd *node) error {
	// A process has failed meanwhile, and the others are about to be killed.
	if st := nd.get(); st.running() && st.asked.reason != "" {
		if err := n.terminate(ctx, s, nd, "", cluster.Kill); err != nil {
			return err
		}
	}
	nd.endSilence()
	setup, err := n.prepare(ctx, nd)
	if err != nil {
		return fmt.Errorf("start %s: %w", nd.slot, err)
	}
	var (
		self history.Identity
		due  []string
	)
	nd.set(func(st *state) {
		st.Boot++
		st.setup, st.processes = setup, nil
		for _, p := range setup.Processes {
			st.processes = append(st.processes, p.Name)
		}
		due = st.due()
		st.live = slices.Concat(st.live, due)
		st.restartDue = st.restartDue && !st.whole()
		st.downBy, st.asked, st.wiped = 0, permit{}, false
		if st.conn == nil {
			st.conn = n.cfg.Adapter.Connect(systems.Endpoint{Node: st.Identity, Dial: nd.Dial, Run: nd.Run, Abort: n.cfg.Abort})
		}
		self = st.Identity
	})
	n.cfg.Log.Append(history.Event{Identity: &self})
	for _, p := range setup.Processes {
		if !slices.Contains(due, p.Name) {
			continue
		}
		// Once begun, a start is finished even if the run is interrupted, so that
		// the count of live processes stays true.
		if err := nd.spawn(context.WithoutCancel(ctx), p, setup.Ready); err != nil {
			return fmt.Errorf("start %s on %s: %w", p.Name, nd.slot, err)
		}
	}
	if identifier, ok := nd.get().conn.(systems.Identifier); ok && self.ID == "" && is[systems.Identifier](nd.get().conn) {
		n.tasks.Go(func() { n.learnID(nd, self.Boot, identifier) })
	}
	return nil
}

// spawn starts one process, and waits until it says that it is ready, if it is to.
func (nd *node) spawn(ctx context.Context, p cluster.Process, ready []systems.Ready) error {
	ctx, cancel := context.WithTimeout(ctx, 2*signalGrace)
	defer cancel()
	i := slices.IndexFunc(ready, func(r systems.Ready) bool { return r.Process == p.Name })
	if err := nd.Start(ctx, p); err != nil || i < 0 {
		return err
	}
	ok, err := pause.Until(ctx, signalGrace, func() bool {
		st := nd.get()
		return !st.runs(p.Name) || st.asked.reason != "" || nd.printed(p.Name, ready[i].Text)
	})
	if err == nil && !ok {
		err = fmt.Errorf("it did not print %q within %v", ready[i].Text, signalGrace)
	}
	return err
}

// printed reports whether one of the process's last lines contains the text.
func (nd *node) printed(process, text string) bool {
	nd.mu.Lock()
	defer nd.mu.Unlock()
	t := nd.tails[process]
	return t != nil && t.Printed(text)
}

// prepare asks the adapter how to start the node, and writes its files.
func (n *Nemesis) prepare(ctx context.Context, nd *node) (systems.Setup, error) {
	st := nd.get()
	l := systems.Launch{
		Self: st.Identity, Founder: st.founder, Replaces: st.replaces,
		DataDir: nd.dataDir(), ConfigDir: path.Join(nd.dir, "config"),
		Program: func(name string) string { return n.cfg.Program(agent.Node(nd.Agent), name, st.Version) },
	}
	for i, other := range n.nodes {
		if n.cfg.Layout.Slots[i].Kind == n.cfg.System.Kinds[0] {
			l.Founders++
		}
		if other.first.Kind != "" {
			l.First = append(l.First, other.first)
		}
		if peer := other.get(); peer.standing == member || peer.standing == lost {
			peer.Addr = peer.known
			l.Members = append(l.Members, peer.Identity)
		}
	}
	setup, err := n.cfg.Adapter.Launch(l)
	if err != nil {
		return setup, err
	}
	for _, f := range setup.Files {
		if err := nd.WriteFile(ctx, f.Path, f.Data, 0o600); err != nil {
			return setup, err
		}
	}
	if setup.MachineID != "" {
		err = nd.SetMachineID(ctx, setup.MachineID)
	}
	return setup, err
}

// learnID asks a node for the ID that the system gave it, until it answers or exits.
func (n *Nemesis) learnID(nd *node, boot int, identifier systems.Identifier) {
	for pause.For(n.life, 100*time.Millisecond) == nil {
		if st := nd.get(); st.Boot != boot || !st.running() {
			return
		}
		ctx, cancel := context.WithTimeout(n.life, n.cfg.System.Pace.Request)
		id, err := identifier.Identify(ctx)
		cancel()
		if err != nil {
			continue
		}
		nd.set(func(st *state) {
			if st.Boot == boot && st.running() {
				st.ID, st.enrolled.ID = id, id
				self := st.Identity
				n.cfg.Log.Append(history.Event{Identity: &self})
			}
		})
		return
	}
}

// halt stops the node's processes, and confirms that they are gone. It ends the
// node's process faults, since the step now decides when the node starts.
func (n *Nemesis) halt(ctx context.Context, s *step, nd *node, sig cluster.Signal) error {
	nd.control.Lock()
	defer nd.control.Unlock()
	nd.endSilence()
	err := n.terminate(ctx, s, nd, "", sig)
	if err == nil {
		nd.set(func(st *state) { st.faults, st.restartDue = nil, false })
	}
	return err
}

// terminate ends the process with a name, or all if that is empty.
func (n *Nemesis) terminate(ctx context.Context, s *step, nd *node, only string, sig cluster.Signal) error {
	processes := nd.get().processes
	if only != "" {
		processes = []string{only}
	}
	nd.set(func(st *state) {
		if only == "" || slices.Equal(st.live, processes) {
			st.downBy = s.id()
		}
		// If the whole node is going down already, that excuses this exit too.
		if only == "" || st.asked.reason == "" {
			st.asked, st.askedOf = s.permitExit("it was sent "+string(sig)), only
		}
	})
	defer nd.set(func(st *state) {
		if st.askedOf != "" {
			st.asked, st.askedOf = permit{}, ""
		}
	})
	for _, process := range slices.Backward(processes) {
		if sig != cluster.Kill {
			// A paused process would never see the request.
			if err := nd.signal(ctx, process, sig, cluster.Continue); err != nil {
				return err
			}
			if _, err := nd.reaches(ctx, process, cluster.Gone, stopGrace); err != nil {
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
	reported, err := pause.Until(ctx, signalGrace, func() bool { return !slices.ContainsFunc(processes, nd.get().runs) })
	if err == nil && !reported {
		err = fmt.Errorf("the agent of %s did not report the exit of its server", nd.slot)
	}
	return err
}

// signal sends signals to a process, if it is still there.
func (nd *node) signal(ctx context.Context, process string, signals ...cluster.Signal) error {
	for _, sig := range signals {
		if sig == cluster.Continue {
			nd.endSilence()
		}
		if err := nd.Signal(ctx, process, sig); err != nil && !errors.Is(err, cluster.ErrNotRunning) {
			return err
		}
	}
	return nil
}

// reaches reports whether a process gets to a state, or is gone, within the bound.
func (nd *node) reaches(ctx context.Context, process string, want cluster.State, bound time.Duration) (bool, error) {
	var failed error
	ok, err := pause.Until(ctx, bound, func() bool {
		var got cluster.State
		got, failed = nd.State(ctx, process)
		return failed != nil || got == want || got == cluster.Gone
	})
	return ok, errors.Join(err, failed)
}

// confirm is the probe of a process fault.
func (nd *node) confirm(ctx context.Context, process string, want cluster.State) error {
	ok, err := nd.reaches(ctx, process, want, signalGrace)
	if err == nil && !ok {
		err = fmt.Errorf("the step did not take effect: %s on %s is not %v", process, nd.slot, want)
	}
	return err
}
