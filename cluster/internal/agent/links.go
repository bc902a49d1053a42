//go:build linux

package agent

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/cluster/internal/firewall"
	"github.com/sunder-harness/sunder/cluster/internal/shaper"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// links keeps the firewall and the shaper on the same rules.
type links struct {
	firewall *firewall.Firewall
	shaper   *shaper.Shaper

	mu    sync.Mutex
	rules []wire.Rule
}

func openLinks() (*links, error) {
	f, err := firewall.Open()
	return &links{firewall: f, shaper: shaper.New()}, err
}

func (l *links) setRules(rules []wire.Rule) error {
	for _, rule := range rules {
		if err := rule.Validate(); err != nil {
			return err
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if slices.ContainsFunc(rules, func(r wire.Rule) bool { return r.Action.Shapes() }) {
		// A packet's verdict must not wait behind the agent's other work.
		runtime.SetDefaultGOMAXPROCS()
	}
	// The shaper goes first: it is then ready for what the firewall sends it, and
	// no packet overtakes those that it lets go.
	if err := l.shaper.SetRules(rules); err != nil {
		return err
	}
	if err := l.firewall.SetRules(rules); err != nil {
		return errors.Join(err, l.shaper.SetRules(l.rules))
	}
	l.rules = rules
	return nil
}

func (l *links) tally(id int) (wire.Tally, error) {
	shaped, err := l.shaper.Tally(id)
	if err != nil {
		return shaped, err
	}
	cut, err := l.firewall.Cut(id)
	return shaped.Plus(wire.Tally{Seen: cut, Dropped: cut}), err
}

func (l *links) receipts(wire.None) (wire.Receipts, error) {
	// In this order, a probe that the shaper has yet to hand on cannot look cut.
	shaped := l.shaper.Receipts()
	receipts, err := l.firewall.Receipts()
	receipts.Shaped = shaped
	return receipts, err
}

func (l *links) clearReceipts(wire.None) error {
	l.shaper.ClearReceipts()
	return l.firewall.ClearReceipts()
}

func (l *links) close() error { return errors.Join(l.firewall.Close(), l.shaper.Close()) }
