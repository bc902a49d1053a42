package fleet

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/checkers/placement"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	unitsPath = "/fleet/v1/units/"
	unitBody  = `{"desiredState":"launched","options":[{"section":"Service","name":"ExecStart","value":"/bin/true"}]}`

	// Every fleetd reads every unit in each of its rounds, so units are few, and
	// spaced so that some are submitted during each fault.
	mostUnits = 64
	unitGap   = time.Second
	// The closing reads give the engine many rounds to assign the last units.
	assignPatience = 20 * time.Second
	assignPoll     = 500 * time.Millisecond
)

func unitsWorkload() workloads.Workload {
	return workloads.Workload{
		Name:       "units",
		Doc:        "submits units to fleet, each of which must end up on exactly one machine",
		Properties: []string{placement.Property},
		Fits:       func(c io.Closer) bool { _, ok := c.(*conn); return ok },
		New:        func() workloads.Generator { return &units{} },
		Checker:    func(linearizability.Budget) checkers.Checker { return placement.Checker() },
	}
}

type units struct {
	mu sync.Mutex
	// sent counts the submissions that may have taken effect, and named all of them.
	sent, named int
	last        time.Time
	accepted    []string
}

func (u *units) Client(rng *rand.Rand) func(context.Context, *workloads.Session) {
	return func(ctx context.Context, s *workloads.Session) {
		if name, due := u.next(); due {
			u.note(submit(ctx, s, name))
		} else if names := u.names(); len(names) > 0 {
			locate(ctx, s, names[rng.IntN(len(names))])
		}
	}
}

// next names a new unit, if one is due.
func (u *units) next() (string, bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.sent >= mostUnits || time.Since(u.last) < unitGap {
		return "", false
	}
	u.sent, u.named, u.last = u.sent+1, u.named+1, time.Now()
	return fmt.Sprintf("u%d.service", u.named), true
}

func (u *units) note(op history.Op) {
	u.mu.Lock()
	defer u.mu.Unlock()
	switch op.Outcome {
	case history.OK:
		u.accepted = append(u.accepted, op.Key)
	case history.Fail:
		// A node that is down must not use up the turn of those that are not.
		u.sent, u.last = u.sent-1, time.Time{}
	}
}

func (u *units) names() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.accepted)
}

func (u *units) Final(ctx context.Context, s *workloads.Session) {
	deadline := time.Now().Add(assignPatience)
	for _, name := range u.names() {
		op := locate(ctx, s, name)
		for (op.Outcome == history.Unknown || op.Value == placement.Nowhere) && time.Now().Before(deadline) && pause.For(ctx, assignPoll) == nil {
			op = locate(ctx, s, name)
		}
		if op.Outcome != history.OK {
			return
		}
	}
}

func submit(ctx context.Context, s *workloads.Session, name string) history.Op {
	return s.Do(ctx, history.Op{F: placement.Submit, Key: name}, func(ctx context.Context, _ *history.Op) error {
		_, err := s.Conn.(*conn).fleet.Do(ctx, http.MethodPut, unitsPath+name, jsonHeader(), []byte(unitBody))
		return unregistered(err)
	})
}

func locate(ctx context.Context, s *workloads.Session, name string) history.Op {
	return s.Do(ctx, history.Op{F: placement.Locate, Key: name, ReadOnly: true}, func(ctx context.Context, op *history.Op) error {
		unit, _, err := systems.GetJSON[struct{ MachineID string }](ctx, s.Conn.(*conn).fleet, unitsPath+name)
		if _, absent := systems.Status(err, http.StatusNotFound); absent {
			return nil
		}
		op.Value = unit.MachineID
		if op.Value == "" {
			op.Value = placement.Nowhere
		}
		return unregistered(err)
	})
}

// unregistered marks the answer of a fleetd that is not admitted, and so has not
// looked at the request.
func unregistered(err error) error {
	if _, ok := systems.Status(err, http.StatusServiceUnavailable); ok {
		return workloads.Definite(err)
	}
	return err
}
