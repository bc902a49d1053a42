package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
)

// This file has what a try does differently from an ordinary run. Package try says what one is.

var errTried = errors.New("the try is over")

// calmTurns is how many turns with no failure end a client's recovery in a try. A pass takes more
// evidence, such as a success on each key that has failed, which may not come up for a long time.
const calmTurns = 30

// lingerPolls is how long a try's clients stay once the views are in order. Recovery is when stale data shows: a member
// that is back first acts on what it knew, and a slow client needs a few turns to see that.
const lingerPolls = 4

// endTry takes the place of everything after the heal. A cluster in trouble gets the whole of
// its deadline, so that a try finds nothing which an ordinary run would excuse.
func (r *run) endTry(ctx context.Context, load *load) error {
	rules := r.rules()
	deadline := r.log.Now() + rules.Deadline
	// Clients that know no deadline stop at once, and wait for no watch or lease.
	if !r.try.Hasty {
		load.setDeadline(deadline)
	}
	inOrder := func() bool { return r.board.Trouble() == "" }
	await := func() error {
		_, err := pause.Until(ctx, rules.Deadline+rules.Window, func() bool { return inOrder() || r.board.Settled(r.log.Now()) })
		return err
	}
	if err := await(); err != nil {
		return err
	}
	if err := pause.For(ctx, lingerPolls*rules.Poll); err != nil {
		return err
	}
	// Clients of a member whose data differs would wait for it until the deadline.
	r.glanceAtReplicas(ctx)
	load.stop()
	load.setDeadline(deadline)
	if inOrder() {
		load.recover(ctx)
	}
	if err := await(); err != nil {
		return err
	}
	r.enter(history.PhaseFinal)
	if r.try.Hasty {
		defer time.AfterFunc(rules.Window/4, func() { r.cutTry(errTried) }).Stop()
	}
	load.finish(ctx, r.nemesis.Servers())
	return errTried
}

// cutTry ends a try now, which cancels the requests that are under way.
func (r *run) cutTry(reason error) {
	r.coverage.mu.Lock()
	r.try.Cut = cmp.Or(r.try.Cut, r.log.Now())
	r.coverage.mu.Unlock()
	r.abort(reason)
}

// afterViolation looks whether the members' data differs, which would be the likely cause of what
// a client saw. It is called before the faults are undone, since a restart may hide that.
func (r *run) afterViolation(ctx context.Context) {
	// Digests count only once the plan is over.
	if phase := r.meter.phase.Load(); phase != nil && *phase == history.PhaseFaults {
		r.enter(history.PhaseHeal)
	}
	r.glanceAtReplicas(context.WithoutCancel(ctx))
}

// glanceAtReplicas logs the members' digests if they differ. Unless they have differed before, it waits for no slow member.
func (r *run) glanceAtReplicas(ctx context.Context) {
	r.dating.Lock()
	defer r.dating.Unlock()
	if r.diverged {
		r.compareReplicas(ctx)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 2*r.rules().Poll)
	defer cancel()
	r.logDivergence(ctx)
}

// reasonToEndTry returns nil if the try should go on.
func (r *run) reasonToEndTry(ctx context.Context, h *history.History, findings []checkers.Finding) error {
	// A try runs on past a bug that hinders it only to see what its remaining steps do.
	healed := slices.ContainsFunc(h.Events, func(e history.Event) bool { return e.Phase == history.PhaseSettle })
	if slices.ContainsFunc(findings, r.try.Hinders) && (healed || r.try.Ends(findings)) {
		return errViolation
	}
	r.try.Foreseen = r.foresee(ctx, h)
	if r.try.Foreseen != "" {
		return errTried
	}
	return nil
}

// foresee returns the familiar fingerprint that the run is heading for, or "".
func (r *run) foresee(ctx context.Context, h *history.History) string {
	if len(r.try.Familiar) == 0 || r.board.Trouble() == "" {
		return ""
	}
	for _, f := range ifStuckForGood(ctx, h) {
		if f.FollowsFrom == "" && slices.Contains(r.try.Familiar, f.ID()) {
			return f.ID()
		}
	}
	return ""
}

// ifStuckForGood returns what the membership checker would find if the cluster stayed as it is.
// It returns nothing until the cluster has been left alone for a quarter of its deadline.
func ifStuckForGood(ctx context.Context, h *history.History) []checkers.Finding {
	var (
		events []history.Event
		// alone is the position after the last step.
		alone   int
		inPlace = map[int]bool{}
	)
	for _, e := range h.Events {
		if e.Op != nil || e.Phase == history.PhaseSettle {
			continue
		}
		events = append(events, e)
		if s := e.Step; s != nil {
			alone = len(events)
			if s.Lasts && s.Outcome == history.OK {
				inPlace[s.ID] = true
			}
			delete(inPlace, s.Undoes)
		}
	}
	patience := h.Header.Rules.Deadline / 4
	if alone == 0 || len(inPlace) > 0 || events[len(events)-1].Time-events[alone-1].Time < patience {
		return nil
	}
	early := &history.History{Header: h.Header}
	early.Header.Rules.Deadline = patience / 2
	early.Events = slices.Concat(
		events[:alone], []history.Event{{Time: events[alone-1].Time, Phase: history.PhaseSettle}},
		events[alone:], []history.Event{{Time: events[len(events)-1].Time, Phase: history.PhaseFinal}})
	for i := range early.Events {
		early.Events[i].Index = i
	}
	return checkers.Judge(ctx, early, membership.Checker()).Findings
}
