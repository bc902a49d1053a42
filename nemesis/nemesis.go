package nemesis

import (
	"context"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/integrity"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/nemesis/internal/board"
	"github.com/sunder-harness/sunder/nemesis/internal/members"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/point"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/recovery"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/requests"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// Config is what a nemesis works with.
//
// Deprecated: It is exported for sunder's own packages.
type Config struct {
	// Scenario has been validated, and Layout is what the validation returned. The last slot
	// of Layout is reserved for the final join.
	Scenario *plan.Scenario
	Layout   *plan.Layout
	System   systems.System
	Adapter  systems.Adapter
	Network  cluster.Network
	// Program returns the path, on a node, of a program at a version.
	Program func(node *cluster.Node, name, version string) string
	Log     *history.Writer
	// Board must observe every event of Log.
	Board *Board
	// Output receives each line that a server prints.
	Output func(node, process string, line []byte)
	// Redactor removes secrets from each line before Output receives it.
	Redactor secret.Redactor
	// Abort ends the run for a failure that no call returns, such as a lost agent.
	Abort func(error)
	Keep  bool
	// BetweenCrashes, if set, is called in a settled cluster between one crash point and the next.
	BetweenCrashes func(context.Context)
}

// Board holds the latest views and steps of the history, which steps read to wait for a
// trigger or to choose a target. Its size does not grow with the number of client operations.
//
// Deprecated: It is exported for sunder's own packages.
type Board struct{ board *board.Board }

// NewBoard returns an empty board.
//
// Deprecated: It is exported for sunder's own packages.
func NewBoard(rules history.Rules) *Board { return &Board{board.New(rules)} }

// Observe takes the next event of the history.
func (b *Board) Observe(e history.Event) { b.board.Observe(e) }

// Trouble returns "" if every node that should be up serves and agrees with
// the roster, and otherwise what is wrong.
func (b *Board) Trouble() string { return b.board.Trouble() }

// Settled reports whether the window after the heal is over.
func (b *Board) Settled(now time.Duration) bool { return b.board.Settled(now) }

// MustServe lists the nodes that should answer clients now.
func (b *Board) MustServe() []history.Identity { return b.board.MustServe() }

// Nemesis acts on the nodes of one run.
//
// Deprecated: It is exported for sunder's own packages.
type Nemesis struct {
	cluster *nodes.Cluster
	runner  *steps.Runner
}

// New connects to the agents. It starts no server.
//
// Deprecated: It is exported for sunder's own packages.
func New(ctx context.Context, cfg Config) (*Nemesis, error) {
	runner := &steps.Runner{KindOf: kindOf, BeforeChange: members.MakeWay, BetweenCrashes: cfg.BetweenCrashes}
	c, err := nodes.Connect(ctx, nodes.Config{
		Scenario: cfg.Scenario, Layout: cfg.Layout, System: cfg.System, Adapter: cfg.Adapter,
		Network: cfg.Network, Program: cfg.Program, Log: cfg.Log, Board: cfg.Board.board,
		Output: cfg.Output, Redactor: cfg.Redactor, Abort: cfg.Abort, Keep: cfg.Keep,
		Restart: func(ctx context.Context, nd *nodes.Node) error { return members.Supervise(ctx, runner, nd) },
	})
	if err != nil {
		return nil, err
	}
	runner.Cluster = c
	return &Nemesis{c, runner}, nil
}

// Boot starts the founding nodes that the scenario lists under "boot", or all of them if it
// lists none. It does not wait for them to serve, unless the system needs one to serve before
// another starts.
func (n *Nemesis) Boot(ctx context.Context) error {
	boot := n.cluster.Scenario.Boot
	founders := n.cluster.Where(func(st nodes.State) bool {
		return st.Founder && (len(boot) == 0 || slices.Contains(boot, plan.Word(st.Node)))
	})
	return members.StartFounders(ctx, n.runner, founders)
}

// LearnIdle notes which of the servers' functions run in a formed cluster before its clients
// begin. It does nothing unless a step will draw a crash point.
func (n *Nemesis) LearnIdle(ctx context.Context) error { return point.LearnIdle(ctx, n.runner) }

// SetUp sends the system's set-up request, if it has one.
func (n *Nemesis) SetUp(ctx context.Context) error { return members.SetUp(ctx, n.runner) }

// Names returns the run's DNS table.
func (n *Nemesis) Names() cluster.Names { return n.cluster.Names() }

// Scripted is the workload name under which the history logs the requests of steps such as
// "put" and "get".
//
// Deprecated: It is exported for sunder's own packages.
const Scripted = integrity.Scripted

// BeginRequests gives the request steps the recorder that the workloads use. It
// must be called before Run.
func (n *Nemesis) BeginRequests(r *workloads.Recorder) { requests.Begin(n.runner, r) }

// Run executes the plan's steps, and returns when the last has ended and the
// faults that remain have had time to act.
func (n *Nemesis) Run(ctx context.Context) error {
	defer recovery.Follow(ctx, n.runner)()
	return n.runner.RunPlan(ctx)
}

// Skip records that none of the plan's steps will run, so that the run cannot pass merely
// because no fault was applied.
func (n *Nemesis) Skip(reason string) { n.runner.SkipFrom(0, reason) }

// Undo reverses every fault that is still active.
func (n *Nemesis) Undo(ctx context.Context) error { return n.runner.UndoAll(ctx) }

// Heal is the final heal. It undoes the faults, starts the members that are down, finishes
// half-done changes, and replaces members that cannot rejoin. The harness calls it after the
// plan, so no plan can leave it out.
func (n *Nemesis) Heal(ctx context.Context) error { return members.Heal(ctx, n.runner) }

// CanJoin adds a fresh node, in the last slot, and records whether it came to serve.
func (n *Nemesis) CanJoin(ctx context.Context) error { return members.FinalJoin(ctx, n.runner) }

// Close closes the connections to the servers and then those to the agents,
// which undo their faults and stop their servers unless the run is kept.
func (n *Nemesis) Close() {
	requests.End(n.cluster.Life(), n.runner)
	n.cluster.Close()
}
