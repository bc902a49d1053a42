package systems

import (
	"context"

	"github.com/sunder-harness/sunder/history"
)

// Tailored is an optional ability of an Adapter: it has honoured Config.Path and
// Config.Secure. Without it, a run that asks for either is refused.
type Tailored interface {
	Tailoring() Tailoring
}

// Tailoring is what an adapter made of the user's configuration.
type Tailoring struct {
	history.Configuration
	// Secure may be true although it was not asked for; see SecureFor.
	Secure bool
	// Pace replaces the system's, since the user may have changed its timers.
	Pace Pace
	// Secrets are the user's and the run's own. The harness keeps them out of all output.
	Secrets []string
	// Files are what is left of the user's, with no secret in them, by bare names.
	// One of them, or a folder of several, is a valid Config.Path.
	Files []File
}

// Admitter is an optional ability of a Conn, which a secure run needs.
type Admitter interface {
	// Admit turns access control on, where that takes a request, and shows that
	// the cluster accepts the run's credentials. It is tried until it succeeds.
	Admit(ctx context.Context) error
}

// Dumper is an optional ability of a Conn, for the evidence of a violation.
type Dumper interface {
	// Goroutines returns the stacks of the running server.
	Goroutines(ctx context.Context) ([]byte, error)
}
