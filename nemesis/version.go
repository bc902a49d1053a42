package nemesis

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/pause"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

var (
	upgradeKind   = versionKind("upgrade", "restart members that run an older version on a newer one, one at a time")
	downgradeKind = versionKind("downgrade", "take members back to an older version, one at a time, once the cluster has agreed to it")
)

func versionKind(verb, doc string) plan.Kind {
	return plan.Kind{Verb: verb, Doc: doc, New: func() plan.Args { return &changeVersion{} }, Changes: true, Required: true}
}

// changeVersion names no nodes, so that it also reaches those that have joined
// or been replaced since the plan was written.
type changeVersion struct {
	To string `yaml:"to" short:"true"`
	// Count is how many members change. Without it, all that are left do.
	Count int `yaml:"count"`
}

func (c *changeVersion) Check(s *plan.Scope) error {
	switch {
	case c.To == "":
		return errors.New(`"to" must name a version`)
	case c.Count < 0:
		return errors.New(`"count" cannot be negative`)
	}
	return s.UseVersion(&c.To)
}

func (c *changeVersion) apply(ctx context.Context, s *step) error {
	n := s.n
	nodes := n.behind(c.To)
	if c.Count > 0 {
		nodes = nodes[:min(c.Count, len(nodes))]
	}
	if len(nodes) == 0 {
		if c.To == n.cfg.Scenario.Version {
			return skip("every member runs %s already", c.To)
		}
		// Replacements have done the work.
		s.begin("see that every member runs " + c.To)
		return nil
	}
	s.begin(fmt.Sprintf("%s %s to %s", s.rec.Verb, list(nodes), c.To), nodes...)
	if err := s.readyFor(ctx, c.To); err != nil {
		return err
	}
	// Set before the stop, the version holds for whichever step starts the node next.
	switchTask := func(_ context.Context, _ *step, nd *node) error {
		nd.set(func(st *state) { st.Version = c.To })
		return nil
	}
	for _, nd := range nodes {
		if err := s.carryOut(ctx, nd, switchTask, stopTask, startTask, awaitTask); err != nil {
			return err
		}
	}
	if n.pendingDowngrade() == c.To && len(n.behind(c.To)) == 0 {
		n.setDowngrade("")
	}
	return s.probed("each node served on "+c.To, nil)
}

// behind lists the members on another version in the order that operators are
// told to take them: the first kind before the others, and of it the leader last.
func (n *Nemesis) behind(version string) []*node {
	nodes, leader := n.where(func(st state) bool { return st.standing == member && st.Version != version }), n.leader()
	rank := func(nd *node) int {
		rank := 2 * slices.Index(n.cfg.System.Kinds, nd.get().Kind)
		if nd == leader {
			rank++
		}
		return rank
	}
	slices.SortStableFunc(nodes, func(a, b *node) int { return rank(a) - rank(b) })
	return nodes
}

// memberVersions lists the version of each member, the oldest first.
func (n *Nemesis) memberVersions() []string {
	var versions []string
	for _, nd := range n.where(func(st state) bool { return st.standing == member }) {
		versions = append(versions, nd.get().Version)
	}
	slices.SortFunc(versions, servers.Compare)
	return versions
}

// readyFor waits until the cluster lets members run a version. For a step back
// every member must say so, since each has its own data to convert.
func (s *step) readyFor(ctx context.Context, version string) error {
	n, oldest := s.n, s.n.memberVersions()[0]
	conn := n.cfg.Adapter.Connect(systems.Endpoint{})
	defer func() { _ = conn.Close() }()
	if !is[systems.Versioner](conn) || servers.MinorsApart(oldest, version) == 0 {
		return nil
	}
	if servers.Compare(version, oldest) < 0 {
		n.setDowngrade(version)
	}
	ask := func(nd *node) error {
		versioner, ok := nd.get().conn.(systems.Versioner)
		if !ok {
			return errors.New("it is not running")
		}
		return n.ask(ctx, n.cfg.System.Pace.Request, func(ctx context.Context) error { return versioner.ReadyFor(ctx, version, oldest) })
	}
	return s.part("prepare").run(func(p *step) error {
		p.begin("make the cluster ready for " + version)
		for deadline := time.Now().Add(n.rules.Deadline); ; {
			var why error
			for _, nd := range n.where(func(st state) bool { return st.standing == member }) {
				if err := ask(nd); err != nil {
					why = fmt.Errorf("%s is not ready for %s: %w", nd.slot, version, err)
				} else if servers.Compare(version, oldest) > 0 {
					return nil
				}
			}
			if why == nil {
				return nil
			}
			if err := pause.For(ctx, retryPause); err != nil {
				return err
			}
			if time.Now().After(deadline) {
				return &miss{history.Fail, why.Error()}
			}
		}
	})
}

// joiningVersion is what a new member runs unless its step says otherwise. A
// cluster takes in the newest version that it has, whereas it may shut an older
// one out at the moment that the last such member goes.
func (n *Nemesis) joiningVersion() string {
	versions := n.memberVersions()
	if len(versions) == 0 {
		return n.cfg.Scenario.Version
	}
	return versions[len(versions)-1]
}

// followVersion keeps the idle slots in step with the members. One that still
// has data never goes back, since an older server may be unable to read that.
func (n *Nemesis) followVersion() {
	version := n.joiningVersion()
	for _, nd := range n.nodes {
		nd.set(func(st *state) {
			idle := st.standing != member && !st.busy && !st.running()
			if idle && (st.Boot == 0 || st.wiped || servers.Compare(version, st.Version) > 0) {
				st.Version = version
			}
		})
	}
}

// finishDowngrade completes one that the plan left half done, since a cluster
// may take in no member of either version until then.
func (n *Nemesis) finishDowngrade(ctx context.Context) error {
	to := n.pendingDowngrade()
	if to == "" || len(n.behind(to)) == 0 {
		n.setDowngrade("")
		return nil
	}
	return failure(n.own(downgradeKind.Verb).run(func(s *step) error { return (&changeVersion{To: to}).apply(ctx, s) }))
}

func (n *Nemesis) pendingDowngrade() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.downgrading
}

func (n *Nemesis) setDowngrade(version string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.downgrading = version
}
