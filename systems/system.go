// Package systems is the contract between the harness and a system under test.
//
// An adapter describes its system: how to start a node, how to ask it who the
// members are, and what its errors mean. It holds no orchestration. What a
// system can do beyond that is said by the optional interfaces of its Conn.
package systems

import (
	"context"
	"io/fs"
	"net"
	"net/netip"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/servers"
	"github.com/sunder-harness/sunder/workloads"
)

// System is the description of a system under test.
type System struct {
	Name string
	Doc  string
	// Caveat is what users should know before they trust a verdict.
	Caveat string
	// Version is the one that runs by default.
	Version  string
	Programs []Program
	// Processes are the names that Setup.Processes can have, at which a step can
	// aim a fault. Nil means the names of Programs.
	Processes []string
	// Kinds are the kinds of node. The first is the default.
	Kinds []string
	// Roles say what each kind does. A system in which only the first kind votes,
	// and all take clients, needs none.
	Roles []Role
	// Clientless are the kinds to which no workload's client connects, unless they have a role.
	Clientless []string
	// Nodes counts a default cluster's nodes by kind. Nil means three of the first.
	Nodes map[string]int
	// Workloads are the system's own, beside the built-in ones.
	Workloads []workloads.Workload
	// Variations are settings that a campaign may draw: each is legal, and
	// brings rarely used code into play.
	Variations []KeyValue
	// Settings are the keys of --set that the adapter reads itself.
	Settings []Setting
	// PassThrough says what becomes of other keys. If it is empty they are refused.
	PassThrough string
	// Ports are those on which nodes talk to each other. The first carries elections.
	Ports []uint16
	Pace  Pace

	// NewID makes a member ID from random bytes. It is nil where the system
	// chooses IDs itself and keeps them in its data.
	NewID func(random [16]byte) string
	// DrawsID means that a node with no data always draws a new ID, so none can be
	// started as an existing member without that member's data.
	DrawsID bool
	// Fixed means that the members are settled when the cluster first starts. No
	// step may add a node, and nor does the end of a run.
	Fixed bool
	// NeedsMore means that a majority of the voters may be unable to take a write,
	// as where each key has replicas of its own. Outages then cannot be judged.
	NeedsMore bool
	// NeedsAIO means that the server does not run without Linux AIO or io_uring.
	// Steps that intercept its syncs, such as power-loss, are then refused.
	NeedsAIO bool
	// OtherUsers means that a server may run as another user than root.
	OtherUsers bool
	// Learners means that a node can join without a vote and be promoted later.
	Learners bool
	// RunsAlone means that one voter is a working cluster. A guided campaign then tries that size unasked.
	RunsAlone bool
	// RemovedMayReturn means that the system takes a removed member in again if
	// it comes back with its data.
	RemovedMayReturn bool
	// LostKeepVotes means that a member which the system evicts from its views
	// still counts towards the quorum, until it is removed.
	LostKeepVotes bool
	// Succeeds means that a new node takes a dead member's place by starting
	// with Launch.Replaces, and that nothing is removed beforehand.
	Succeeds bool

	// ForcesSeveral means that a forced cluster can begin with all the survivors. Otherwise it
	// begins with one; see [Forcer].
	ForcesSeveral bool

	// Tested lists the versions that sunder has been run with. Any other gets a
	// notice, unless the list is empty.
	Tested []string
	// Upgrade says how far an upgrade can be taken back, or why the system does
	// not support it. Nil means that any goes, and none can be taken back.
	Upgrade func(from, to string) (Rollback, error)

	// Save, if set, copies the files that describe the system into a new folder,
	// and returns the name of the one to load.
	Save func(dir string) (string, error)
	// Digest changes with those files, so that a campaign does not resume across an edit.
	Digest string

	// Configure checks the settings and returns the adapter for one run.
	Configure func(Config) (Adapter, error)
}

// Program is an executable that a node runs. The first of a system's programs is
// the server under test. Unless --binary or --image supplies it, it comes from
// the first of Image, Package, Archive and Command that the runtime can use.
type Program struct {
	Name string
	// Version pins a companion, which then does not follow the system's version.
	Version string
	// Image names upstream's container image of a version, as repository:tag.
	// Only the first program's is used, and only by the docker runtime.
	Image func(version string) string
	// Path is where an image has the program. Empty means on the image's PATH. A
	// companion with no Path and a source of its own is brought into the image.
	Path string
	// Package is the Go package that builds it.
	Package string
	// Companions lists further modules, as path@version, that a version needs to build.
	Companions func(version string) []string
	// Archive gives the URL of a version's .tar.gz, which holds a file called Name.
	Archive func(version string) string
	// Command is a path on the controller's machine, or a name on its PATH.
	Command string
	// Script allows the program to be a script, whose interpreter the nodes must have.
	Script bool
	// Layout, if set, lets a package's script be given in place of the executable.
	Layout *servers.Layout
	// VersionArgs make it print its version.
	VersionArgs []string
	// Verb, if set, means that only a plan with a step of this verb needs the program.
	Verb string
}

// Setting is a key of --set.
type Setting struct {
	Key string
	Doc string
	// Choices lists the valid values, the default first.
	Choices []string
	// Free allows any other value too.
	Free bool
}

// Pace fits a run to the system's timers.
type Pace struct {
	// TimeLimit is the default length of a random run.
	TimeLimit time.Duration
	// ShortFault and LongFault bound the length of a generated fault.
	ShortFault, LongFault time.Duration
	// Operation bounds a client's request, and Request an observer's or an operator's.
	Operation, Request time.Duration
	// Change, if set, bounds an operator's request where that moves data.
	Change time.Duration
	// Rate is the default number of operations a second.
	Rate int
}

// Config is what one run tells the adapter.
type Config struct {
	// Own holds a value for each of System.Settings, and Extra the other keys.
	Own   map[string]string
	Extra []KeyValue
	// Stated lists the keys of Own that the user gave, and so are not defaults.
	Stated []string
	// Path is the user's own configuration of the server, and Secure asks for TLS
	// and access control; see Tailored.
	Path   string
	Secure bool
	// Voters is how many voters the main group starts with.
	Voters int
	// Version is the one that the cluster starts on.
	Version string
}

// KeyValue is a setting that goes to the server as it is.
type KeyValue struct{ Key, Value string }

// Adapter is a system configured for one run.
type Adapter interface {
	Rules() history.Rules
	// Launch says how to start a node.
	Launch(Launch) (Setup, error)
	// Connect returns a connection to one node. It must not dial until it is used.
	Connect(Endpoint) Conn
}

// Serializer is an optional ability of an Adapter, for a system that cannot
// always take in two nodes at once.
type Serializer interface {
	// JoinsInTurn reports whether, at a version, each new node must serve before
	// the next one starts. That goes for the founders too.
	JoinsInTurn(version string) bool
}

// LeaderNamer is an optional ability of an Adapter whose views may have no
// leader to name. Without it, they are taken to name one.
type LeaderNamer interface {
	// NamesLeader reports whether any layer's view fills in Leader. If none does,
	// a random plan aims at no leader or follower.
	NamesLeader() bool
}

// Steady is an optional ability of an Adapter whose slowest timers run only after
// a member has come, gone or moved.
type Steady interface {
	// SteadyWindow takes the place of Rules.Window in a run whose plan changes no
	// member or identity. It must be longer than the system's other timers.
	SteadyWindow() time.Duration
}

// Named is an optional ability of an Adapter, whose nodes then resolve each other by DNS.
type Named interface {
	// NamesOf lists the names of a node, its own first. The number counts the nodes of
	// its kind from 1. With no name for any node, the run has no DNS.
	NamesOf(id history.Identity, number int) []string
}

// Adjustable is an optional ability of an Adapter that honours Launch.Set.
type Adjustable interface {
	// CheckSetting says why one start of one node cannot have a setting, or returns nil.
	CheckSetting(KeyValue) error
}

// Confidential is an optional ability of an Adapter that hands secrets to its servers.
type Confidential interface {
	// Secrets are redacted wherever a server or a client prints them.
	Secrets() []string
}

// Containerized is an optional ability of an Adapter whose roles have images.
type Containerized interface {
	// UseImages is called before any node starts, with the image that each kind runs in.
	UseImages(byKind map[string]cluster.Image) error
}

// Limited is an optional ability of an Adapter that cannot check all that a user may expect.
type Limited interface {
	// Limits are sentences that the result repeats as notes.
	Limits() []string
}

// Preparer is an optional ability of a Conn, for a system that needs a schema or the like.
type Preparer interface {
	// Prepare is called once the cluster has formed and before any client, until it
	// succeeds on some node.
	Prepare(ctx context.Context) error
}

// Launch is a node about to start.
type Launch struct {
	Self history.Identity
	// Founder is true for a node that belongs to the first cluster and has never
	// lost its data. A cluster that is made anew for a restore then counts as the first.
	Founder bool
	// Members are the cluster's members as the harness has told it, at the
	// addresses that it knows them by. A clone finds its original here.
	Members []history.Identity
	// Replaces is the dead member whose place the node takes; see System.Succeeds.
	Replaces *history.Identity
	// Forced is true for the starts of a survivor that is to go on alone; see [Forcer].
	Forced bool
	// Set holds the settings that a step gives to this one start; see [Adjustable].
	Set []KeyValue
	// Founders is how many voters the first cluster has.
	Founders int
	// First lists the nodes of the first cluster, those that start as clones included.
	First []history.Identity
	// DataDir survives restarts, and is what a wipe or a clone acts on.
	// ConfigDir is for files that Setup writes at each start.
	DataDir, ConfigDir string
	// Program returns the path of one of System.Programs on the node.
	Program func(name string) string
}

// Setup is what a start consists of.
type Setup struct {
	Files []File
	// MachineID, if set, is written to /etc/machine-id.
	MachineID string
	// Processes are started in order and stopped in reverse. When one exits the
	// others are killed, so a node is either up or down.
	Processes []cluster.Process
	// Ready holds back the processes that come after the one named.
	Ready []Ready
	// Unchecked means that Serve asks the node nothing, and succeeds whenever it is called.
	Unchecked bool
}

// Ready is how a process tells that others can use it: by printing a line that
// contains Text, and then little else.
type Ready struct{ Process, Text string }

// File is written before the processes start.
type File struct {
	Path string
	Data []byte
	// Mode is 0o600 if it is 0.
	Mode fs.FileMode
}

// Endpoint is one node, and the only way to reach it.
type Endpoint struct {
	Node history.Identity
	Dial func(ctx context.Context, to netip.AddrPort) (net.Conn, error)
	// Run runs a command on the node. It is nil for a workload's client, whose
	// requests must cross the network.
	Run func(context.Context, cluster.Process) (cluster.Output, error)
	// Abort ends the run as an error, for a failure that is the adapter's own
	// and must not be held against the system.
	Abort func(error)
	// Names returns the run's DNS table as it is now, which no fault affects. It is empty unless the Adapter is Named.
	Names func() cluster.Names
}

// DialPort connects to a port of the node.
func (e Endpoint) DialPort(ctx context.Context, port uint16) (net.Conn, error) {
	addr, err := netip.ParseAddr(e.Node.Addr)
	if err != nil {
		return nil, err
	}
	return e.Dial(ctx, netip.AddrPortFrom(addr, port))
}

// Conn talks to one node, and is safe for concurrent use. It serves a workload
// by implementing that workload's interface.
type Conn interface {
	// View asks for the node's own opinion in one layer. It fills in Members and
	// Raw, and Leader and Term where the layer has them.
	View(ctx context.Context, layer string) (history.View, error)
	// Serve sends one request that the leader must answer.
	Serve(ctx context.Context) error
	Close() error
}
