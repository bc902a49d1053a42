package consul

import (
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

// timers are the user's, as they differ from Consul's defaults.
type timers struct {
	// raft and gossip are factors on the time that it takes to notice a failure.
	raft, gossip float64
	// hold, drain and stable are how much longer a request waits for a leader, a
	// server takes to leave, and a new one waits for its vote.
	hold, drain, stable time.Duration
	session             time.Duration
}

func timersOf(user *settings.Layers) timers {
	longer := func(key string, usual time.Duration) time.Duration { return max(0, user.Duration(key, usual)-usual) }
	gossip := func(pool string, probe time.Duration, suspicion float64) float64 {
		return user.Duration(pool+".probe_interval", probe).Seconds() / probe.Seconds() * user.Number(pool+".suspicion_mult", suspicion) / suspicion
	}
	return timers{
		raft:    user.Number("performance.raft_multiplier", 5) / 5,
		gossip:  max(gossip("gossip_lan", time.Second, 4), gossip("gossip_wan", 5*time.Second, 6)),
		hold:    longer("performance.rpc_hold_timeout", 7*time.Second),
		drain:   longer("performance.leave_drain_time", 5*time.Second),
		stable:  longer("autopilot.server_stabilization_time", 10*time.Second),
		session: user.Duration("session_ttl_min", 10*time.Second),
	}
}

// rules never shortens a deadline, since gossip's 30-second cycles are fixed.
func (t timers) rules(r history.Rules) history.Rules {
	r.Deadline = settings.Stretch(r.Deadline, max(1, t.raft, t.gossip)) + t.stable
	r.Patience = settings.Stretch(r.Patience, min(1, t.raft))
	return r
}

func (t timers) pace(p systems.Pace) systems.Pace {
	p.Operation, p.Request = p.Operation+t.hold, p.Request+t.hold
	if t.drain > 0 {
		p.Change = p.Request + 2*t.drain
	}
	p.ShortFault = settings.Stretch(p.ShortFault, max(1, t.raft))
	return p
}
