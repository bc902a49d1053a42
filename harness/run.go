package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/recovery"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const (
	// undoTimeout bounds the undoing of faults after an interrupt. The agents
	// undo whatever is left when their streams close.
	undoTimeout = 10 * time.Second
	// teardownTimeout allows for a Docker engine that is very busy.
	teardownTimeout = 2 * time.Minute
)

// run is one execution of a job.
type run struct {
	*Job
	scenario *plan.Scenario
	folder   results.Folder
	evidence *results.Evidence
	file     io.Writer
	logger   *zap.Logger

	abort   func(error)
	network cluster.Network
	log     *history.Writer
	board   *nemesis.Board
	nemesis *nemesis.Nemesis
	meter   meter

	header   history.Header
	recovery ledger
	// newcomer is the node of the final join, once that has succeeded.
	newcomer atomic.Pointer[string]
	// marks counts those that have been written to compare replicas.
	marks int
	// dating is held by dateDivergence, which sets diverged once it has seen replicas differ.
	dating   sync.Mutex
	diverged bool

	// try is nil in an ordinary run, which notes no coverage.
	try      *try.Try
	coverage coverage
}

// execute makes the nodes, records what happens on them, and removes them.
func (r *run) execute(parent context.Context) (leftovers, err error) {
	ctx, abort := context.WithCancelCause(parent)
	defer abort(nil)
	r.abort, r.try = abort, try.From(ctx)
	programs, failure := r.fetch(ctx)
	if failure == nil {
		failure = r.create(ctx, programs)
	}
	if r.network != nil {
		defer func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), teardownTimeout)
			defer cancel()
			if err := r.network.Close(ctx); err != nil {
				leftovers = fmt.Errorf("remove the nodes (sunder clean may do it): %w", err)
			}
		}()
	}
	r.board = nemesis.NewBoard(r.rules())
	r.header = r.Job.header(r.folder.Run(), programs)
	r.recovery.Ledger = recovery.NewLedger(r.header)
	r.log, err = history.NewWriter(r.file, r.header, r.observe)
	if err != nil {
		return nil, err
	}
	r.log.Redact(r.redactor.String)
	if failure == nil {
		failure = r.supervise(ctx, abort, programs)
	}
	if cause := context.Cause(ctx); cause != nil {
		failure = cause
	}
	failedFast := errors.Is(failure, errViolation)
	end := &history.End{Interrupted: parent.Err() != nil || failedFast || errors.Is(failure, errTried), FailedFast: failedFast}
	if failure != nil && !end.Interrupted {
		end.Error = failure.Error()
		r.logger.Error("the run failed", zap.Error(failure))
	}
	r.log.Append(history.Event{End: end})
	return nil, cmp.Or(r.log.Err(), pointError(failure))
}

func (r *run) create(ctx context.Context, programs *programs) (err error) {
	r.network, err = r.options.Runtime.Create(ctx, cluster.Spec{
		Run: r.folder.Run(), Nodes: r.layout.Names(), Programs: programs.files,
		Image: r.options.Image, Agent: r.options.Agent, Keep: r.options.Keep, DataSize: r.layout.DataSize,
		Containers: r.containers(programs), OtherUsers: r.system.OtherUsers,
		Progress: r.options.tell, Log: r.logger,
	})
	if err != nil {
		r.network = nil
		return fmt.Errorf("create the nodes: %w", err)
	}
	programs.inImage(r.network.Slots()[0].Image)
	return nil
}

// supervise connects to the agents, and keeps the logs and the observer going
// for as long as the phases take.
func (r *run) supervise(ctx context.Context, abort func(error), programs *programs) (err error) {
	logs := map[string]*results.NodeLogs{}
	for _, name := range r.layout.Names() {
		logs[name] = r.folder.NodeLogs(name)
		defer func() { err = errors.Join(err, logs[name].Close()) }()
	}
	output := r.unlessFlooded(r.notingCrashes(func(node, process string, line []byte) { logs[node].Write(process, r.log.Now(), line) }))
	if r.try != nil {
		var lines lineKinds
		output = lines.noting(output)
		defer func() { r.try.Lines = lines.list() }()
	}
	r.nemesis, err = nemesis.New(ctx, nemesis.Config{
		Scenario: r.scenario, Layout: r.layout, System: r.system, Adapter: r.adapter,
		Network: r.network, Program: programs.path, Log: r.log, Board: r.board,
		Output: output, Redactor: r.redactor, Abort: abort, Keep: r.options.Keep, BetweenCrashes: r.dateDivergence,
	})
	if err != nil {
		return err
	}
	defer r.nemesis.Close()
	if err := r.checkImage(ctx, programs, r.nemesis.Agent(r.layout.Slots[0].Name)); err != nil {
		return err
	}

	// It runs once the watchers have stopped, and so leaves no trace in the views.
	if r.try == nil {
		defer r.gather(ctx)
	}
	watching, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	watchers.Go(func() { r.watchClock(watching, abort) })
	watchers.Go(func() { r.watchCrowding(watching) })
	r.watchNodes(watching, &watchers)
	if r.options.FailFast || r.try != nil {
		watchers.Go(func() { r.watchForViolation(watching) })
	}
	if r.try != nil {
		r.traceTry(watching, &watchers, programs)
	}

	err = r.phases(ctx)
	if r.try != nil && errors.Is(context.Cause(ctx), errViolation) {
		r.afterViolation(ctx)
	}
	if err != nil && !r.options.Keep {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), undoTimeout)
		defer cancel()
		if err := r.nemesis.Undo(ctx); err != nil {
			r.logger.Warn("faults were left for the agents to undo", zap.Error(err))
		}
	}
	if r.options.Keep {
		r.tellKept(ctx, programs)
	}
	return err
}

// phases is the story of a run.
func (r *run) phases(ctx context.Context) error {
	rules := r.rules()
	r.enter(history.PhaseBoot)
	if err := r.nemesis.Boot(ctx); err != nil {
		return err
	}
	admission := r.admit(ctx)
	defer admission.end()
	if len(r.scenario.Boot) == 0 {
		if err := admission.await(ctx, rules.Deadline); err != nil {
			return err
		}
	}
	formed, err := pause.Until(ctx, rules.Deadline, func() bool { return len(r.scenario.Boot) > 0 || r.board.Trouble() == "" })
	if err == nil && formed && len(r.scenario.Boot) == 0 {
		err = r.nemesis.LearnIdle(ctx)
	}
	if err != nil {
		return err
	}

	// A scenario that starts the nodes itself has no cluster to set up before its heal.
	if formed && len(r.scenario.Boot) == 0 {
		if err := r.nemesis.SetUp(ctx); err != nil {
			return err
		}
	}

	r.enter(history.PhaseFaults)
	load := r.startLoad(ctx)
	defer load.stop()
	if formed {
		until := r.log.Now() + r.scenario.TimeLimit.Std()
		if err := r.nemesis.Run(ctx); err != nil {
			return err
		}
		if err := pause.For(ctx, until-r.log.Now()); err != nil {
			return err
		}
	} else {
		r.nemesis.Skip("the cluster did not form: " + r.board.Trouble())
	}

	r.enter(history.PhaseHeal)
	if err := r.nemesis.Heal(ctx); err != nil {
		return err
	}
	if err := admission.await(ctx, rules.Deadline); err != nil {
		return err
	}

	if len(r.scenario.Boot) > 0 {
		if err := r.nemesis.SetUp(ctx); err != nil {
			return err
		}
	}

	r.enter(history.PhaseSettle)
	if r.try != nil {
		return r.endTry(ctx, load)
	}
	settled, err := r.settle(ctx, load)
	if err != nil {
		return err
	}

	recovered := !slices.ContainsFunc(recovery.Servers(r.header, r.board.MustServe()), r.owes)

	r.enter(history.PhaseFinal)
	load.finish(ctx, r.nemesis.Servers())
	if r.noSpare {
		return context.Cause(ctx)
	}
	if err := cmp.Or(context.Cause(ctx), r.nemesis.CanJoin(ctx)); err != nil {
		return err
	}
	newcomer := r.newcomer.Load()
	if newcomer == nil {
		return nil
	}

	r.enter(history.PhaseJoined)
	if settled {
		err = r.settleAgain(ctx, load, recovered)
	} else {
		// A cluster that was in trouble already would only miss a second deadline. But the
		// checkers count on a quiet time before closing reads, in which the newcomer catches up.
		err = pause.For(ctx, rules.Window/2)
	}
	if err != nil {
		return err
	}

	r.enter(history.PhaseReread)
	load.finish(ctx, r.rereaders(*newcomer))
	return context.Cause(ctx)
}

// settle waits until the clients have recovered and the cluster has stayed in
// order for a window, or until the deadline is past. It reports whether the cluster is in order.
func (r *run) settle(ctx context.Context, load *load) (bool, error) {
	rules := r.rules()
	load.setDeadline(r.log.Now() + rules.Deadline)
	// Clients stay for a while, since recovery is when stale data shows.
	if err := pause.For(ctx, rules.Window/2); err != nil {
		return false, err
	}
	load.stop()
	load.recover(ctx)
	// The final reads come after a quiet time, in which a replica may catch up.
	if err := cmp.Or(pause.For(ctx, rules.Window/2), r.awaitSettled(ctx)); err != nil {
		return false, err
	}
	// A member that was in doubt may have been taken in meanwhile.
	if r.board.Trouble() == "" && r.log.Now() < load.deadline() && load.recover(ctx) {
		if err := cmp.Or(pause.For(ctx, rules.Window/2), r.awaitSettled(ctx)); err != nil {
			return false, err
		}
	}
	return r.board.Trouble() == "", nil
}

// settleAgain waits for the cluster to settle with the newcomer. Clients that had
// recovered must succeed once more, since a join can break writes and leave reads alone.
func (r *run) settleAgain(ctx context.Context, load *load, recovered bool) error {
	rules := r.rules()
	if recovered {
		load.setDeadline(r.log.Now() + rules.Deadline)
		if load.recover(ctx) {
			if err := pause.For(ctx, rules.Window/2); err != nil {
				return err
			}
		}
	}
	return r.awaitSettled(ctx)
}

func (r *run) awaitSettled(ctx context.Context) error {
	rules := r.rules()
	_, err := pause.Until(ctx, rules.Deadline+rules.Window, func() bool { return r.board.Settled(r.log.Now()) })
	return err
}

// rereaders returns the newcomer and the other members that take clients. An old
// one that is known to fail them could show nothing about the data.
func (r *run) rereaders(newcomer string) []history.Identity {
	return slices.DeleteFunc(recovery.Servers(r.header, r.board.MustServe()), func(id history.Identity) bool {
		return id.Node != newcomer && r.owes(id)
	})
}

func (r *run) enter(phase history.Phase) { r.log.Append(history.Event{Phase: phase}) }
