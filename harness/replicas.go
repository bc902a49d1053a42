package harness

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
)

const (
	// markRounds allows for a lease that expires, or an election, in the middle of one.
	markRounds = 4
	// digestGap is the pause before a member that lacks the mark is asked again.
	digestGap = 100 * time.Millisecond
)

type replica struct {
	node string
	conn systems.Replicated
}

// replicas lists the members that can give a digest of their data.
func (r *run) replicas() (members []replica) {
	for _, node := range r.nemesis.Holders() {
		_, conn, _ := r.nemesis.Running(node)
		if conn, ok := conn.(systems.Replicated); ok {
			members = append(members, replica{node, conn})
		}
	}
	return members
}

// dateDivergence logs the members' digests the first time that they differ, so that a
// finding can say which of dozens of crashes did it. A written plan is spared the
// mark, since it may count on its revisions.
func (r *run) dateDivergence(ctx context.Context) {
	r.dating.Lock()
	defer r.dating.Unlock()
	if !r.diverged && r.scenario.MaySkip {
		r.logDivergence(ctx)
	}
	// Further crashes would tell a try nothing more.
	if r.diverged && r.try != nil {
		r.cutTry(errViolation)
	}
}

// logDivergence logs the members' digests if they differ. The caller holds r.dating.
func (r *run) logDivergence(ctx context.Context) {
	members := r.replicas()
	if len(members) < 2 {
		return
	}
	digests := slices.DeleteFunc(r.digestAll(ctx, members, 0), func(d history.Replica) bool { return d.Error != "" })
	r.diverged = slices.ContainsFunc(digests, func(d history.Replica) bool {
		return d.Point == digests[0].Point && d.Digest != digests[0].Digest
	})
	if r.diverged {
		for i := range digests {
			r.log.Append(history.Event{Replica: &digests[i]})
		}
	}
}

// compareReplicas logs each member's digest of its data as of one write, where
// the system can give that.
func (r *run) compareReplicas(ctx context.Context) {
	members := r.replicas()
	for round := 0; round < markRounds && len(members) > 1 && ctx.Err() == nil; round++ {
		digests := r.digestAll(ctx, members, round)
		for i := range digests {
			r.log.Append(history.Event{Replica: &digests[i]})
		}
		if !slices.ContainsFunc(digests, func(d history.Replica) bool { return d.Error != "" || d.Point != digests[0].Point }) {
			return
		}
	}
}

func (r *run) digestAll(ctx context.Context, members []replica, round int) []history.Replica {
	ctx, cancel := context.WithTimeout(ctx, r.system.Pace.Request)
	defer cancel()
	r.marks++
	mark := strconv.Itoa(r.marks)
	// Each round goes through another member, in case one cannot write.
	unmarked := members[round%len(members)].conn.Mark(ctx, mark)
	digests := make([]history.Replica, len(members))
	var all sync.WaitGroup
	for i, m := range members {
		all.Go(func() {
			if unmarked != nil {
				digests[i].Error = "the mark could not be written: " + unmarked.Error()
			} else {
				digests[i] = digest(ctx, m.conn, mark)
			}
			digests[i].Node = m.node
		})
	}
	all.Wait()
	return digests
}

func digest(ctx context.Context, conn systems.Replicated, mark string) history.Replica {
	for {
		d, err := conn.Digest(ctx, mark)
		if err == nil && d.Digest == "" {
			err = errors.New("the answer was empty")
		}
		if err == nil {
			return d
		}
		if pause.For(ctx, digestGap) != nil {
			return history.Replica{Error: err.Error()}
		}
	}
}
