package workloads

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync/atomic"

	"github.com/sunder-harness/sunder/history"

	"github.com/sunder-harness/sunder/checkers/linearizability"
)

// Register is a connection that serves the register workload. An absent key
// has the empty value. Each call sends its request at most once.
type Register interface {
	Read(ctx context.Context, key string) (string, error)
	Write(ctx context.Context, key, value string) error
	// CompareAndSet writes value if the key holds old, and returns what the key
	// held. A system that refuses without telling that returns a Definite error.
	// One that has no compare-and-set returns Definite(errors.ErrUnsupported).
	CompareAndSet(ctx context.Context, key, old, value string) (found string, err error)
}

// ErrWronglyRefused is what CompareAndSet returns when the system declined to
// write, and said that the key held the expected value. That is a violation.
var ErrWronglyRefused = Definite(errors.New("the compare-and-set was refused although its value matched"))

// registerKeys is small, so that clients on different nodes keep meeting.
const registerKeys = 3

func register() Workload {
	return Workload{
		Name:       "register",
		Doc:        "reads, writes and compare-and-sets of unique values on a few keys",
		Properties: []string{"linearizability"},
		Operations: []history.Func{history.Read, history.Write, history.CAS},
		Fits:       fits[Register],
		New:        func() Generator { return &registers{} },
		Checker:    linearizability.Registers,
	}
}

type registers struct {
	// values makes every written value unique, which spares the checker a search.
	values atomic.Int64
	// seen is the value that some client saw last, so that a fair share of
	// compare-and-sets succeed.
	seen [registerKeys]atomic.Pointer[string]
	// replaced is the value that was seen before the last write.
	replaced [registerKeys]atomic.Pointer[string]
}

func (r *registers) Client(rng *rand.Rand) func(context.Context, *Session) {
	return func(ctx context.Context, s *Session) {
		k := rng.IntN(registerKeys)
		op := history.Op{F: history.Read, Key: registerKey(k)}
		// After an error, lean to reads: they are what a cut-off node gets wrong.
		if draw := rng.IntN(4); draw == 0 || draw == 1 && !s.Failing() {
			op.F, op.Value = history.Write, strconv.FormatInt(r.values.Add(1), 10)
			if old := r.seen[k].Load(); old != nil && rng.IntN(2) == 0 {
				op.F, op.Old = history.CAS, *old
			}
			// Without this, only a race would show a store that never compares.
			if stale := r.replaced[k].Load(); stale != nil && op.F == history.CAS && rng.IntN(5) == 0 {
				op.Old = *stale
			}
		}
		switch done := sendRegister(ctx, s, op); {
		case done.Outcome != history.OK:
		case done.Refused:
			r.seen[k].Store(&done.Found)
		default:
			before := r.seen[k].Swap(&done.Value)
			if done.F != history.Read {
				r.replaced[k].Store(before)
			}
		}
	}
}

func (r *registers) Final(ctx context.Context, s *Session) {
	for k := range registerKeys {
		read := history.Op{F: history.Read, Key: registerKey(k)}
		if !s.insist(ctx, func() history.Op { return sendRegister(ctx, s, read) }) {
			return
		}
	}
}

func registerKey(k int) string { return "k" + strconv.Itoa(k) }

func sendRegister(ctx context.Context, s *Session, op history.Op) history.Op {
	conn := s.Conn.(Register)
	return s.Do(ctx, op, func(ctx context.Context, op *history.Op) (err error) {
		switch op.F {
		case history.Read:
			op.Value, err = conn.Read(ctx, op.Key)
		case history.Write:
			err = conn.Write(ctx, op.Key, op.Value)
		default:
			var found string
			found, err = conn.CompareAndSet(ctx, op.Key, op.Old, op.Value)
			switch {
			case errors.Is(err, ErrWronglyRefused):
				op.Refused, op.Found, err = true, op.Old, nil
			case found != op.Old:
				op.Refused, op.Found = true, found
			}
			// Where a client compares before it writes, a refusal took only a read.
			op.ReadOnly = op.Refused
		}
		return err
	})
}
