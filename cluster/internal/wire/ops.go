package wire

import (
	"fmt"
	"io/fs"
	"net/netip"
	"time"
)

// Op names an operation and fixes the types of its request and result.
type Op[Request, Result any] string

// None is the request or result of an operation that has none.
type None struct{}

// Operations on the agent itself.
const (
	// Greet must come first. After the reply its stream carries Events.
	Greet Op[Hello, None] = "greet"
	// Leave asks the agent to end the Events and act as if its stream had ended.
	Leave Op[None, None] = "leave"
)

// Operations on processes, which are known by name.
const (
	Start    Op[Process, None]   = "start"
	Run      Op[Process, Output] = "run"
	Deliver  Op[Delivery, None]  = "signal"
	GetState Op[string, State]   = "state"
	Watch    Op[string, None]    = "watch"
)

// Operations on files. A string is a path, except for the machine ID.
const (
	WriteFile    Op[File, None]     = "write-file"
	ReadFile     Op[string, []byte] = "read-file"
	RemoveAll    Op[string, None]   = "remove-all"
	MkdirAll     Op[string, None]   = "mkdir-all"
	MachineID    Op[None, string]   = "machine-id"
	SetMachineID Op[string, None]   = "set-machine-id"
	// Archive sends a body before its reply.
	Archive Op[string, None] = "archive"
	// Extract takes a body after its request.
	Extract Op[string, None] = "extract"
)

// Operations on the network.
const (
	SetAddress    Op[netip.Addr, None] = "set-address"
	SetRules      Op[[]Rule, None]     = "set-rules"
	SendProbes    Op[[]Probe, None]    = "send-probes"
	ReadReceipts  Op[None, Receipts]   = "read-receipts"
	ClearReceipts Op[None, None]       = "clear-receipts"
	// ReadTally takes the ID of some rules.
	ReadTally Op[int, Tally] = "read-tally"
	// Dial carries the connection's bytes after the reply.
	Dial Op[netip.AddrPort, None] = "dial"
)

// Operations on the node's clock, processor and disk.
const (
	// SetSkew returns the offset that a process read afterwards.
	SetSkew    Op[Skew, time.Duration] = "set-skew"
	BeginCycle Op[Cycle, None]         = "begin-cycle"
	// EndCycle takes the cycle's ID.
	EndCycle Op[int, Freezes]    = "end-cycle"
	Inflict  Op[Damage, []Wound] = "inflict"
	// FillDisk returns how many bytes it took.
	FillDisk Op[None, int64] = "fill-disk"
	FreeDisk Op[None, None]  = "free-disk"
)

// Operations on the code of a server. An int in a request is an ID.
const (
	// Arm returns the point's full name.
	Arm        Op[Breakpoint, string]  = "arm"
	AwaitStage Op[Milestone, Progress] = "await-stage"
	Disarm     Op[int, Progress]       = "disarm"
	// BeginCoverage returns how many functions it watches.
	BeginCoverage Op[Coverage, int] = "begin-coverage"
	EndCoverage   Op[int, []string] = "end-coverage"
	// ListPoints takes a program.
	ListPoints Op[string, []string] = "list-points"
	// TryBreakpoint has a process of the agent's own pass one.
	TryBreakpoint Op[None, None] = "try-breakpoint"
)

// Hello tells an agent which node it is. Number and Version must keep their
// names and types, so that any two builds can tell that they differ.
type Hello struct {
	Number  int
	Version string

	Name            string
	Addr            netip.Addr
	Dir, ProgramDir string
	Keep            bool
}

// Compatible returns an error unless an agent of the given version can serve the sender.
func (h Hello) Compatible(version string) error {
	if h.Number == Number && (h.Version == version || h.Version == Unversioned || version == Unversioned) {
		return nil
	}
	return fmt.Errorf("the agent is sunder %s (protocol %d), but the controller is %s (protocol %d): build both from one version",
		version, Number, h.Version, h.Number)
}

// Event is something that an agent reports unasked. One field is set.
type Event struct {
	Log   *Line
	Match *Match
	Exit  *Exit
	Stall time.Duration
}

// Line is a line of a process's output, without its newline.
type Line struct {
	Process string
	Text    []byte
}

// Match is a line that matched a watched pattern.
type Match struct {
	Process, Pattern, Line string
}

// File is the content to give a path.
type File struct {
	Path string
	Data []byte
	Mode fs.FileMode
}
