package nemesis

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

// The tasks in this file act on a node itself, and ask nothing of the cluster.

func startTask(ctx context.Context, s *step, nd *node) error { return s.part("start").start(ctx, nd) }

// start runs as a step that starts a node. A member that the roster lacks, or
// has under another name or address, makes its claim by starting.
func (s *step) start(ctx context.Context, nd *node) error {
	done, err := s.n.awaitTurnToFound(ctx, nd)
	defer done()
	if err != nil {
		return err
	}
	nd.set(func(st *state) {
		switch {
		case st.standing != member:
			return
		case st.enrolled.Name == "":
			s.rec.Change = st.change(history.Add)
		case st.enrolled.Name != st.Name || st.enrolled.Addr != st.Addr:
			s.rec.Change = st.change(history.Update)
		}
		st.enrolled, st.known = st.member(), st.Addr
	})
	s.n.followVersion()
	return s.run(func(s *step) error {
		s.begin("start "+nd.slot, nd)
		return s.probed("the server was started", s.n.launch(ctx, s, nd))
	})
}

func haltTask(verb string, sig cluster.Signal) task {
	return func(ctx context.Context, s *step, nd *node) error {
		return s.part(verb).run(func(p *step) error {
			p.begin(verb+" "+nd.slot, nd)
			return p.probed("the processes are gone", s.n.halt(ctx, p, nd, sig))
		})
	}
}

var (
	stopTask = haltTask("stop", cluster.Term)
	killTask = haltTask("kill", cluster.Kill)
)

func sleepTask(d time.Duration) task {
	return func(ctx context.Context, _ *step, _ *node) error { return pause.For(ctx, d) }
}

func wipeTask(ctx context.Context, s *step, nd *node) error {
	return s.part("wipe").run(func(p *step) error {
		p.begin("delete the data of "+nd.slot, nd)
		joining := s.n.joiningVersion()
		nd.set(func(st *state) {
			st.Disk, st.founder, st.wiped = int(s.n.disks.Add(1)), false, true
			// What excused the node's exits goes with the data.
			if st.damaged {
				st.damaged, st.permit = false, permit{}
			}
			if st.standing != member {
				st.Version = joining
			}
		})
		return p.probed("the data is gone", nd.RemoveAll(ctx, nd.dataDir()))
	})
}

// copyTask gives the node a copy of the donor's data. The donor is frozen for
// the moment, so the copy is what a disk snapshot would hold.
func copyTask(donor *node) task {
	return func(ctx context.Context, s *step, nd *node) error {
		return s.part("copy").run(func(p *step) error {
			p.begin(fmt.Sprintf("copy the data of %s to %s", donor.slot, nd.slot), nd, donor)
			original := donor.get()
			if original.Boot == 0 || original.wiped {
				return skip("%s has no data", donor.slot)
			}
			return p.whileFrozen(ctx, donor, func() error {
				nd.set(func(st *state) { st.Disk, st.founder, st.wiped = original.Disk, false, false })
				r, w := io.Pipe()
				defer func() { _ = r.Close() }()
				go func() { w.CloseWithError(donor.Archive(ctx, donor.dataDir(), w)) }()
				return nd.Extract(ctx, nd.dataDir(), r)
			})
		})
	}
}

// moveTask gives the node a new address, or that of a donor, which is stopped
// and gets an unused one.
func moveTask(donor *node) task {
	return func(ctx context.Context, s *step, nd *node) error {
		return s.part("move").run(func(p *step) error {
			addr, err := s.n.newAddress()
			if err != nil {
				return err
			}
			if donor == nil {
				p.begin(fmt.Sprintf("move %s to %v", nd.slot, addr), nd)
				return s.n.move(ctx, p, nd, addr)
			}
			taken := netip.MustParseAddr(donor.get().Addr)
			p.begin(fmt.Sprintf("give %s the address of %s, %v", nd.slot, donor.slot, taken), nd, donor)
			if err := s.n.move(ctx, p, donor, addr); err != nil {
				return err
			}
			return s.n.move(ctx, p, nd, taken)
		})
	}
}

// awaitTask waits until the node serves. A joining server gives up when it
// cannot reach the cluster, and is then started again.
func awaitTask(ctx context.Context, s *step, nd *node) error {
	return s.part("await").run(func(p *step) error {
		p.begin("wait until "+nd.slot+" serves", nd)
		why, firstBoot := errors.New("it is not running"), nd.get().Boot
		for deadline := time.Now().Add(s.n.rules.Deadline); time.Now().Before(deadline); {
			switch st := nd.get(); {
			case st.running():
				if why = s.n.serve(ctx, st); why == nil {
					return nil
				}
			case st.damaged:
				return &miss{history.Fail, nd.slot + " has exited"}
			case st.downBy == 0:
				if err := pause.For(ctx, restartDelay); err != nil {
					return err
				}
				if err := startTask(ctx, s, nd); err != nil {
					return err
				}
			}
			if err := pause.For(ctx, 100*time.Millisecond); err != nil {
				return err
			}
		}
		if st := nd.get(); st.Boot > firstBoot && st.exitCause != "" {
			why = fmt.Errorf("it has exited with %q", st.exitCause)
		}
		return &miss{history.Fail, fmt.Sprintf("%s does not serve after %v: %v", nd.slot, s.n.rules.Deadline, why)}
	})
}

func (n *Nemesis) serve(ctx context.Context, st state) error {
	ctx, cancel := context.WithTimeout(ctx, n.cfg.System.Pace.Request)
	defer cancel()
	return st.conn.Serve(ctx)
}
