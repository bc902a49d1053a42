package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// The tasks in this file change the cluster's membership.

// retryPause is the time between an operator's attempts.
const retryPause = 500 * time.Millisecond

// request sends a change through the other voters in turn, until one accepts it
// or the system's deadline passes. Each attempt is a step of its own.
func (s *step) request(ctx context.Context, verb string, nd *node, change *history.Change, send func(context.Context, *step, systems.Conn) error) error {
	n := s.n
	last := &miss{history.Skipped, "no other voter is up"}
	for attempt, deadline := 0, time.Now().Add(n.rules.Deadline); time.Now().Before(deadline); attempt++ {
		if via, conn := n.operator(nd, attempt); conn != nil {
			p := s.part(verb)
			p.rec.Change = change
			err := p.run(func(p *step) error {
				p.begin(fmt.Sprintf("%s %s through %s", verb, nd.slot, via.slot), nd)
				return n.ask(ctx, max(n.cfg.System.Pace.Request, n.cfg.System.Pace.Change), func(ctx context.Context) error { return send(ctx, p, conn) })
			})
			if err == nil || failure(err) != nil {
				return err
			}
			last.reason = err.Error()
			if last.outcome != history.Unknown {
				last.outcome = err.(*miss).outcome //nolint:errorlint // ask returns it bare
			}
		}
		if err := pause.For(ctx, retryPause); err != nil {
			return err
		}
	}
	return last
}

// ask sends one request to the system, whose refusal is a miss.
func (n *Nemesis) ask(ctx context.Context, timeout time.Duration, send func(context.Context) error) error {
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	switch err := send(bounded); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return &miss{workloads.OutcomeOf(err), err.Error()}
	}
}

// operator picks the voter to send an attempt through, preferring those that serve.
func (n *Nemesis) operator(subject *node, attempt int) (*node, systems.Conn) {
	voters := without(n.where(func(st state) bool { return st.voter() && st.up() }), subject)
	if serving := slices.DeleteFunc(slices.Clone(voters), func(nd *node) bool { return !n.cfg.Board.serves(nd.slot) }); len(serving) > 0 {
		voters = serving
	}
	if len(voters) == 0 {
		return nil, nil
	}
	via := voters[attempt%len(voters)]
	return via, via.get().conn
}

// announceTask makes the node a member. Where the system needs no announcement,
// the node's start does the rest.
func announceTask(ctx context.Context, s *step, nd *node) error {
	if err := s.n.awaitTurnToJoin(ctx, nd); err != nil {
		return err
	}
	if s.n.can[announcing] {
		err := s.request(ctx, "announce", nd, nd.get().change(history.Add), func(ctx context.Context, p *step, conn systems.Conn) error {
			id, err := conn.(systems.Announcer).Announce(ctx, nd.get().member())
			if err == nil {
				nd.set(func(st *state) {
					st.ID = id
					st.enrolled, p.rec.Change = st.member(), st.change(history.Add)
				})
			}
			return err
		})
		if err != nil {
			// An announcement that may have happened keeps its turn.
			var m *miss
			refused := errors.As(err, &m) && m.outcome != history.Unknown
			nd.set(func(st *state) { st.joining = !refused })
			return err
		}
	}
	nd.set(func(st *state) {
		st.standing, st.known = member, st.Addr
		st.permit = s.permitExit("it was still joining")
	})
	return nil
}

// joinTasks take a prepared node into the cluster.
func joinTasks() []task {
	return []task{announceTask, startTask, awaitTask, joinedTask}
}

// joinedTask ends a join. A node that serves has taken the place of the member
// that it was to replace.
func joinedTask(ctx context.Context, s *step, nd *node) error {
	old := nd.get().replaces
	nd.set(func(st *state) { st.joining = false })
	nd.set(func(st *state) { st.permit, st.replaces = permit{}, nil })
	if old == nil {
		return nil
	}
	if slot := s.n.named(old.Node); slot != nd {
		slot.set(func(st *state) {
			st.standing, st.permit = removed, s.permitExit("it was replaced")
		})
	} else {
		// A successor that inherits the ID in the same slot is the same member to
		// the roster, and so nobody was removed.
		_, err := pause.Until(ctx, s.n.cfg.System.Pace.Request, func() bool { return nd.get().ID != "" })
		if err != nil || old.ID != "" && nd.get().ID == old.ID {
			return err
		}
	}
	p := s.part("remove")
	p.rec.Change = state{Identity: *old}.change(history.Remove)
	return p.run(func(p *step) error {
		p.begin(fmt.Sprintf("count %s at %s as replaced by %s", old.Name, old.Addr, nd.slot), nd)
		return nil
	})
}

// vacateTask frees the place of a stopped member for the node on which it runs,
// which may be the same slot.
func vacateTask(old *node) task {
	return func(ctx context.Context, s *step, nd *node) error {
		st := old.get()
		if !s.n.cfg.System.Succeeds || st.standing != member && st.standing != lost || st.enrolled.Name == "" {
			return retireTask(ctx, s, old)
		}
		st.Addr = st.known
		nd.set(func(successor *state) { successor.replaces = &st.Identity })
		if err := loseTask(ctx, s, old); err != nil {
			return err
		}
		return s.awaitVacancy(ctx, old)
	}
}

func promoteTask(ctx context.Context, s *step, nd *node) error {
	st := nd.get()
	st.role = history.Voter
	err := s.request(ctx, "promote", nd, st.change(history.Update), func(ctx context.Context, _ *step, conn systems.Conn) error {
		return conn.(systems.Promoter).Promote(ctx, st.member())
	})
	if err == nil {
		nd.set(func(st *state) { st.role = history.Voter })
	}
	return err
}

// readdressTask tells the cluster where the node now is, if it must be told.
func readdressTask(ctx context.Context, s *step, nd *node) error {
	st := nd.get()
	if !s.n.can[readdressing] || st.standing != member || st.enrolled.Name == "" {
		return nil
	}
	change := st.change(history.Update)
	// The request says nothing about the name or the role, so neither does its claim.
	change.Member.Name, change.Member.Role = st.enrolled.Name, ""
	err := s.request(ctx, "readdress", nd, change, func(ctx context.Context, _ *step, conn systems.Conn) error {
		return conn.(systems.Readdresser).Readdress(ctx, st.member())
	})
	if err == nil {
		nd.set(func(st *state) { st.known, st.enrolled.Addr = st.Addr, st.Addr })
	}
	return err
}

func removeTask(ctx context.Context, s *step, nd *node) error {
	nd.set(func(st *state) { st.permit = s.permitExit("it was removed from the cluster") })
	st := nd.get()
	st.Addr = st.known
	err := s.request(ctx, "remove", nd, st.change(history.Remove), func(ctx context.Context, _ *step, conn systems.Conn) error {
		return conn.(systems.Remover).Remove(ctx, st.member())
	})
	if err == nil {
		nd.set(func(st *state) { st.standing, st.damaged = removed, false })
	}
	return err
}

// leaveTask asks the node itself to leave. Its answer proves nothing, since it
// may be cut off from the others, so the member is in doubt until a removal
// confirms that they know.
func leaveTask(ctx context.Context, s *step, nd *node) error {
	nd.set(func(st *state) { st.permit = s.permitExit("it was asked to leave") })
	st := nd.get()
	leaver, ok := st.conn.(systems.Leaver)
	if !ok || !s.n.can[leaving] {
		return nil
	}
	p := s.part("leave")
	p.rec.Change = st.change(history.Doubt)
	return failure(p.run(func(p *step) error {
		p.begin("ask "+nd.slot+" to leave", nd)
		return s.n.ask(ctx, max(stopGrace, s.n.cfg.System.Pace.Change), leaver.Leave)
	}))
}

// doubtTask puts a member in doubt, and leaves it with the given standing.
func doubtTask(text string, then standing) task {
	return func(_ context.Context, s *step, nd *node) error {
		p := s.part("doubt")
		nd.set(func(st *state) {
			p.rec.Change, st.standing = st.change(history.Doubt), then
			p.rec.Change.Member.Addr = st.known
		})
		return p.run(func(p *step) error {
			p.begin(fmt.Sprintf(text, nd.slot), nd)
			return nil
		})
	}
}

var loseTask = doubtTask("give %s up for lost", lost)

// retireTask ends a stopped node's membership, by removal if the system has that.
func retireTask(ctx context.Context, s *step, nd *node) error {
	switch st := nd.get(); {
	case st.standing != member && st.standing != lost, st.enrolled.Name == "":
		return nil
	case s.n.can[removing]:
		return removeTask(ctx, s, nd)
	}
	return loseTask(ctx, s, nd)
}

// forTask runs a task on another node.
func forTask(other *node, t task) task {
	return func(ctx context.Context, s *step, _ *node) error { return t(ctx, s, other) }
}
