//go:build linux

package agent

import (
	"context"
	"fmt"
	"io"
	"net/netip"

	"github.com/hashicorp/yamux"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// router maps the name of an operation to the function that conducts its call.
type router map[string]func(*wire.Conn)

func (a *agent) routes() router {
	r := router{}
	command(r, wire.Leave, func(wire.None) error { a.leave(); return nil })

	command(r, wire.Start, a.processes.start)
	command(r, wire.Deliver, a.processes.signal)
	command(r, wire.Watch, a.processes.watches.arm)
	query(r, wire.GetState, a.processes.state)
	cancellable(r, wire.Run, a.processes.run)

	command(r, wire.WriteFile, func(file wire.File) (err error) {
		a.ballast.aside(func() { err = a.files.write(file) })
		return err
	})
	command(r, wire.RemoveAll, a.files.removeAll)
	command(r, wire.MkdirAll, a.files.mkdirAll)
	query(r, wire.ReadFile, a.files.read)
	streaming(r, wire.Archive, a.files.serveArchive)
	streaming(r, wire.Extract, func(conn *wire.Conn, dir string) {
		a.ballast.aside(func() { a.files.serveExtract(conn, dir) })
	})
	query(r, wire.MachineID, func(wire.None) (string, error) { return machineID() })
	command(r, wire.SetMachineID, setMachineID)

	command(r, wire.SetAddress, func(to netip.Addr) error { return a.prober.move(a.device, to) })
	command(r, wire.SetRules, a.links.setRules)
	command(r, wire.SendProbes, a.prober.send)
	command(r, wire.ClearReceipts, a.links.clearReceipts)
	query(r, wire.ReadReceipts, a.links.receipts)
	query(r, wire.ReadTally, a.links.tally)
	streaming(r, wire.Dial, serveDial)

	names := &resolver{device: a.device}
	command(r, wire.SetNames, names.setNames)
	command(r, wire.BeginDNSFault, names.beginFault)
	query(r, wire.EndDNSFault, names.endFault)

	query(r, wire.Arm, a.points.arm)
	cancellable(r, wire.AwaitStage, a.points.await)
	cancellable(r, wire.Disarm, a.points.disarm)
	query(r, wire.BeginCoverage, a.points.beginCoverage)
	query(r, wire.EndCoverage, a.points.endCoverage)
	query(r, wire.ListPoints, a.points.list)
	command(r, wire.TryBreakpoint, a.points.try)

	query(r, wire.SetSkew, a.processes.launcher.clock.set)
	command(r, wire.BeginCycle, a.cycles.begin)
	query(r, wire.EndCycle, a.cycles.end)
	query(r, wire.Inflict, a.files.inflict)
	query(r, wire.FillDisk, a.ballast.fill)
	command(r, wire.FreeDisk, a.ballast.free)

	shadow := a.processes.launcher.shadow
	command(r, wire.TrackDisk, shadow.begin)
	query(r, wire.CutPower, func(cut wire.PowerCut) (loss wire.Loss, err error) {
		a.ballast.aside(func() { loss, err = shadow.cut(cut) })
		return loss, err
	})
	command(r, wire.BeginSyncFault, shadow.beginFault)
	query(r, wire.CountSyncs, shadow.countSyncs)
	command(r, wire.EndSyncFault, shadow.endFault)
	return r
}

func (r router) serve(session *yamux.Session) {
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		go r.dispatch(wire.NewConn(stream))
	}
}

func (r router) dispatch(conn *wire.Conn) {
	defer conn.Abort()
	name, err := wire.Receive[string](conn)
	if err != nil {
		return
	}
	conduct, ok := r[name]
	if !ok {
		answer(conn, wire.None{}, fmt.Errorf("the agent has no operation %q", name))
		return
	}
	conduct(conn)
}

// answer replies to a call. If that fails the caller has gone, and nobody is left to tell.
func answer[R any](conn *wire.Conn, result R, err error) { _ = wire.Answer(conn, result, err) }

// streaming routes an operation to a function that gives its own answer.
func streaming[Q, R any](r router, op wire.Op[Q, R], do func(*wire.Conn, Q)) {
	r[string(op)] = func(conn *wire.Conn) {
		request, err := wire.Receive[Q](conn)
		if err != nil {
			var none R
			answer(conn, none, err)
			return
		}
		do(conn, request)
	}
}

// cancellable routes an operation to a function whose context ends if the caller hangs up.
func cancellable[Q, R any](r router, op wire.Op[Q, R], do func(context.Context, Q) (R, error)) {
	streaming(r, op, func(conn *wire.Conn, request Q) {
		result, err := do(untilHangUp(conn), request)
		answer(conn, result, err)
	})
}

func query[Q, R any](r router, op wire.Op[Q, R], do func(Q) (R, error)) {
	cancellable(r, op, func(_ context.Context, request Q) (R, error) { return do(request) })
}

func command[Q any](r router, op wire.Op[Q, wire.None], do func(Q) error) {
	query(r, op, func(request Q) (wire.None, error) { return wire.None{}, do(request) })
}

// untilHangUp takes over reading from conn. When the caller hangs up, the
// context ends and writes fail.
func untilHangUp(conn *wire.Conn) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer cancel()
		_, _ = io.Copy(io.Discard, conn)
		conn.Abort()
	}()
	return ctx
}
