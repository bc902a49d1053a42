// Package workloads generates the operations that clients send, and declares
// the small interfaces that a system's connection needs in order to serve them.
package workloads

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
)

// Workload is one kind of client traffic, with the checker that judges it.
type Workload struct {
	Name string
	Doc  string
	// Properties are those that its checker reports.
	Properties []string
	// Operations are the kinds of request that its clients keep sending. After
	// the heal, each must succeed again through every node.
	Operations []history.Func
	// Fits reports whether a system's connection can serve the workload.
	Fits func(conn io.Closer) bool
	// New makes the state that the clients of one run share.
	New     func() Generator
	Checker func(linearizability.Budget) checkers.Checker
}

// Generator makes the clients of one run.
type Generator interface {
	// Client returns one client's turn, which is called again and again. A turn
	// sends its requests through Session.Do.
	Client(rng *rand.Rand) func(ctx context.Context, s *Session)
	// Final sends the closing requests through one node, once the cluster has
	// settled and the clients have stopped. It is called for every node.
	Final(ctx context.Context, s *Session)
}

// All lists the built-in workloads.
func All() []Workload {
	return []Workload{
		register(), setWorkload(), lockWorkload(), watchWorkload(), mixedWorkload(), appendWorkload(),
		leaseWorkload(), usersWorkload(), servicesWorkload(),
	}
}

type definite struct{ error }

func (d definite) Unwrap() error { return d.error }

// Definite marks an error as meaning that the request did not happen and never
// will. Every other error leaves the outcome unknown.
func Definite(err error) error {
	if err == nil {
		return nil
	}
	return definite{err}
}

// OutcomeOf tells what a request's error says about its outcome.
func OutcomeOf(err error) history.Outcome {
	switch {
	case err == nil:
		return history.OK
	case errors.As(err, new(definite)):
		return history.Fail
	}
	return history.Unknown
}

func fits[T any](conn io.Closer) bool { return Has[T](conn) }
