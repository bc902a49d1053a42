package harness

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
)

const admitGap = 200 * time.Millisecond

// admission offers the run's credentials to the voters in turn, until one accepts
// them. It goes on beside the steps, which may land in bootstrap.
type admission struct {
	stop context.CancelFunc
	done chan struct{}
	// refusal may be read once done is closed.
	refusal error
}

func (r *run) admit(ctx context.Context) *admission {
	a := &admission{done: make(chan struct{})}
	ctx, a.stop = context.WithCancel(ctx)
	if !r.tailoring.Secure {
		close(a.done)
		return a
	}
	a.refusal = errors.New("no server answered")
	go func() {
		defer close(a.done)
		for turn := 0; pause.For(ctx, admitGap) == nil; turn++ {
			voters := r.nemesis.Holders()
			if len(voters) == 0 {
				continue
			}
			id, conn, _ := r.nemesis.Running(voters[turn%len(voters)])
			if admitter, ok := conn.(systems.Admitter); ok && r.offer(ctx, a, id, admitter) {
				return
			}
		}
	}()
	return a
}

func (r *run) offer(ctx context.Context, a *admission, id history.Identity, to systems.Admitter) (accepted bool) {
	bounded, cancel := context.WithTimeout(ctx, r.system.Pace.Request)
	defer cancel()
	switch err := to.Admit(bounded); {
	case err == nil:
		a.refusal = nil
		r.logger.Info(id.Node + " accepted the run's credentials")
	case bounded.Err() == nil: // a time-out would hide the last real answer
		a.refusal = fmt.Errorf("%s: %w", id.Node, err)
	}
	return a.refusal == nil
}

// await fails the run if the credentials are not accepted in time. A cluster that
// sunder cannot enter would seem broken in every way.
func (a *admission) await(ctx context.Context, deadline time.Duration) error {
	timer := time.AfterFunc(deadline, a.stop)
	defer timer.Stop()
	if <-a.done; a.refusal == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the cluster did not accept the run's credentials within %v: %w", deadline, a.refusal)
}

func (a *admission) end() {
	a.stop()
	<-a.done
}
