package wire

// Process describes a program to run on a node.
type Process struct {
	// Name identifies the process on its node. It is free again once the process is Gone.
	Name string
	// Path is looked up in the node's program directory and PATH if it has no slash.
	Path string
	// Args does not include the program's own name.
	Args []string
	// Env holds KEY=VALUE pairs, which add to and override the node's environment.
	Env []string
	// Dir is its working directory. Empty means the node's own.
	Dir string
	// User is "USER" or "USER:GROUP", each a name or a number. Empty means root.
	// The user of a started process is given the files that root has in the node's directory.
	User string
	// Tag is echoed in the Exit.
	Tag int
	// Listen, if not 0, is a TCP port whose listener the process inherits as
	// descriptor 3, with LISTEN_FDS and LISTEN_PID set as systemd sets them.
	Listen uint16
}

// Exit is the end of a started process.
type Exit struct {
	Process string
	Tag     int
	// Code is -1 if a signal ended the process.
	Code int
	// Signal is a name such as "SIGKILL", or empty.
	Signal string
	// OutOfMemory is set for a SIGKILL that nobody asked for, if the kernel has
	// killed for lack of memory since the process started.
	OutOfMemory bool
	// Breakpoint is the ID of the breakpoint that killed the process, or 0.
	Breakpoint int
}

// Output is the result of a command. Each stream is cut off after MaxOutput bytes.
type Output struct {
	// Code is -1 if a signal ended the command.
	Code           int
	Stdout, Stderr []byte
}

// MaxOutput is enough for a member list or a stack dump.
const MaxOutput = 4 << 20

// MaxLine is the length at which a line of output is broken in two.
const MaxLine = 64 << 10

// Signal is a signal's name. Numbers differ between operating systems.
type Signal string

// The signals that a process can be sent.
const (
	Kill      Signal = "SIGKILL"
	Term      Signal = "SIGTERM"
	Interrupt Signal = "SIGINT"
	Stop      Signal = "SIGSTOP"
	Continue  Signal = "SIGCONT"
	Quit      Signal = "SIGQUIT"
)

// Delivery is a signal for a process.
type Delivery struct {
	Process string
	Signal  Signal
}

// State is what the kernel says of a process and its descendants.
type State string

// The states of a process. One that was never started is Gone.
const (
	Running State = "running"
	Paused  State = "paused"
	Gone    State = "gone"
)
