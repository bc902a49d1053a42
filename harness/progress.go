package harness

import (
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sunder-harness/sunder/history"
)

// meter holds the figures that Progress shows.
type meter struct {
	phase             atomic.Pointer[history.Phase]
	ok, fail, unknown atomic.Int64
}

var phaseNews = map[history.Phase]string{
	history.PhaseBoot:   "starting the nodes",
	history.PhaseFaults: "starting the clients",
	history.PhaseHeal:   "healing",
	history.PhaseSettle: "waiting for the cluster to settle and stay so",
	history.PhaseFinal:  "final reads",
	history.PhaseJoined: "waiting for the cluster to settle with the newcomer",
	history.PhaseReread: "reading the data again",
}

// observe is handed every event as it is logged.
func (r *run) observe(e history.Event) {
	r.board.Observe(e)
	r.recovery.observe(e)
	r.coverage.observe(e)
	switch {
	case e.Op != nil:
		r.meter.count(e.Op.Outcome)
	case e.Phase != "":
		r.meter.phase.Store(new(e.Phase))
		r.logger.Info("phase", zap.String("phase", string(e.Phase)), zap.Duration("at", e.Time))
		r.report(e.Time, phaseNews[e.Phase])
	case e.Step != nil:
		s := e.Step
		if s.Does() == history.FinalJoin && s.Outcome == history.OK {
			r.newcomer.Store(&s.Nodes[0])
		}
		r.logger.Info(s.Text, zap.Int("step", s.ID), zap.String("outcome", string(s.Outcome)),
			zap.String("probe", s.Probe), zap.String("error", s.Error), zap.Duration("at", e.Time))
		switch shown := s.Parent == 0 && (s.Plan > 0 || s.Undoes > 0 || s.Does() == history.FinalJoin); {
		case shown && s.Outcome == history.Begin:
			r.report(e.Time, s.Text)
		case shown && s.Outcome != history.OK:
			r.report(e.Time, fmt.Sprintf("%s: %s: %s", s.Text, s.Outcome, s.Error))
		}
	case e.Exit != nil:
		x := e.Exit
		r.logger.Info("exit", zap.String("node", x.Node), zap.String("process", x.Process),
			zap.Int("code", x.Code), zap.String("signal", x.Signal), zap.String("permit", x.Permit))
		if x.Permit == "" {
			r.report(e.Time, fmt.Sprintf("%s on %s exited unasked", x.Process, x.Node))
		}
	case e.Stall != nil:
		r.logger.Warn("stall", zap.String("node", e.Stall.Node), zap.Duration("length", e.Stall.Length))
	}
}

func (m *meter) count(outcome history.Outcome) {
	switch outcome {
	case history.OK:
		m.ok.Add(1)
	case history.Fail:
		m.fail.Add(1)
	case history.Unknown:
		m.unknown.Add(1)
	}
}

func (r *run) report(now time.Duration, news string) {
	m := &r.meter
	if phase := m.phase.Load(); phase != nil && r.options.Progress != nil {
		r.options.Progress(Progress{Phase: *phase, Elapsed: now, OK: m.ok.Load(), Fail: m.fail.Load(), Unknown: m.unknown.Load(), News: news})
	}
}
