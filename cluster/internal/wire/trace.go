package wire

import (
	"errors"
	"time"
)

var (
	// ErrUnknownPoint means that a name fits no place in a server's program, or several.
	ErrUnknownPoint = errors.New("unknown point")
	// ErrUntraceable means that the architecture, the kernel or the program rules breakpoints out.
	ErrUntraceable = errors.New("cannot set breakpoints")
)

// Breakpoint holds the one goroutine or thread that reaches a point in a server's
// program. The rest of the server runs on.
type Breakpoint struct {
	// ID names the breakpoint on its node, and is not 0.
	ID int
	// Process names the server. Its descendants' hits count too.
	Process string
	// Point is a function's name, or the end of that, or a file:line.
	Point string
	// Return puts the breakpoint where the function returns, and not where it begins.
	Return bool
	// Nth is the hit that is held. Both 0 and 1 mean the first.
	Nth  int
	Hold time.Duration
	// Kill ends the hold by killing the server and all its descendants.
	Kill bool
	// NextStart lets the server be down. The breakpoint is then in place from
	// the first instruction of its next start.
	NextStart bool
}

// Stage is how far a breakpoint has come. Each stage follows those before it.
type Stage int

// The stages. A breakpoint that is never reached goes from Armed to Over.
const (
	Armed Stage = iota
	Holding
	// Over follows the hold and its kill, the server's exit, or the disarming.
	Over
)

// Progress is what has become of a breakpoint.
type Progress struct {
	Stage Stage
	// Point is the full name.
	Point string
	// Hits counts the times that the point was reached, up to the Nth.
	Hits int
	// Reached is set from the start of the hold, and Held is its length once it is over.
	Reached bool
	Held    time.Duration
	// Killed is set if the hold ended in the kill, and the server is gone.
	Killed bool
}

// Milestone is a stage of the breakpoint with an ID.
type Milestone struct {
	ID    int
	Stage Stage
}

// Coverage notes which of a server's own functions are called.
type Coverage struct {
	// ID names the coverage on its node.
	ID      int
	Process string
}
