package disk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/internal/verbs/process"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// PowerLoss is the verb "power-loss". Its effect is that of a kill, so it excuses nothing more.
var PowerLoss = plan.Kind{
	Verb:   "power-loss",
	Doc:    "kill servers and drop what they had not synced; the heal starts them again",
	New:    func() plan.Args { return &powerLoss{} },
	Lasts:  true,
	Effect: history.NodeDown,
	Groups: []string{diskGroup},
	Generate: func(d *plan.Draft) []plan.Step {
		if !d.Can(tracking...) {
			return nil
		}
		// Replicas make up for what one node loses, so a missing sync shows best on all at once.
		target := plan.Pick(d, steps.DrawTarget(d), steps.DrawTarget(d), plan.Minority, plan.All, plan.All)
		if target == plan.Minority && d.Voters < 3 {
			target = plan.All
		}
		return []plan.Step{{Args: &powerLoss{OnNodes: steps.On(target), Lose: plan.Pick[plan.Word](d, loseAll, loseSome)}, For: d.Length()}}
	},
}

const (
	loseAll, loseSome      = "all", "some"
	journaled, strictNames = "journaled", "strict"
	leastWriteBack         = 100 * time.Millisecond
)

type powerLoss struct {
	steps.OnNodes
	// Lose is how much of the unsynced data goes. Without it the seed decides.
	Lose plan.Word `yaml:"lose" empty:"no"`
	// Names is the rule by which a directory's entries become durable.
	Names plan.Word `yaml:"names" empty:"no"`
	// WriteBack is how often the kernel of every node writes out what was not synced, for the whole run.
	WriteBack plan.Duration `yaml:"write-back"`
}

func (a *powerLoss) Check(s *plan.Scope) error {
	if a.WriteBack != 0 && a.WriteBack.Std() < leastWriteBack {
		return fmt.Errorf(`"write-back" is at least %v`, leastWriteBack)
	}
	return cmp.Or(
		s.Targets(a.Nodes),
		nearest.Check(`value of "lose"`, string(cmp.Or(a.Lose, loseAll)), loseAll, loseSome),
		nearest.Check(`value of "names"`, string(cmp.Or(a.Names, journaled)), journaled, strictNames),
		needTracking(s, a.WriteBack.Std()),
	)
}

func (a *powerLoss) Apply(ctx context.Context, s *steps.Step) error {
	chosen, err := process.ResolveKillable(ctx, s, steps.OnProcesses{OnNodes: a.OnNodes})
	if err != nil {
		return err
	}
	cut := drawCut(s)
	cut.StrictNames = a.Names == strictNames
	if a.Lose != "" {
		cut.Torn = a.Lose == loseSome
	}
	s.Begin("cut the power of "+chosen.String(), chosen...)
	// No disk is touched before every server is dead, so that they go down together.
	if err := process.KeepDown(ctx, s, cluster.Kill, chosen.String()); err != nil {
		return err
	}
	return s.ProbeEach(func(nd *nodes.Node) (string, error) { return cutPower(ctx, nd, cut) })
}

// NeedPowerLoss is the check of a step that calls CutPower.
func NeedPowerLoss(s *plan.Scope) error { return needTracking(s, 0) }

// CutPower drops what a node that is down had not synced, and says what that was.
// Calls for one step must not overlap, since each draws from the step's seed.
func CutPower(ctx context.Context, s *steps.Step, nd *nodes.Node) (string, error) {
	return cutPower(ctx, nd, drawCut(s))
}

func drawCut(s *steps.Step) cluster.PowerCut {
	return cluster.PowerCut{Torn: s.Rand.IntN(2) == 0, Seed: s.Rand.Uint64()}
}

func cutPower(ctx context.Context, nd *nodes.Node, cut cluster.PowerCut) (string, error) {
	// Replicas hold like files, and should not all lose the same pages.
	slot := fnv.New64a()
	slot.Write([]byte(nd.Slot))
	cut.Seed ^= slot.Sum64()
	loss, done, err := nd.LosePower(ctx, cut)
	switch {
	case errors.Is(err, cluster.ErrUntracked):
		return "", steps.Fail("%s was killed, but lost nothing: %v", nd.Slot, err)
	case err == nil && !done:
		return "", steps.Skip("%s was started meanwhile", nd.Slot)
	}
	return describe(nd.Slot, loss), err
}

func describe(slot string, loss cluster.Loss) string {
	var lost []string
	if loss.Pages > 0 {
		lost = append(lost, fmt.Sprintf("%d of %s, in %s", loss.Pages, text.Plural(loss.Pages+loss.KeptPages, "unsynced page"), few(loss.Files)))
	} else if len(loss.Files) > 0 {
		lost = append(lost, "the unsynced change in length of "+few(loss.Files))
	}
	if len(loss.Names) > 0 {
		lost = append(lost, "the unsynced creation or removal of "+few(loss.Names))
	}
	switch {
	case len(lost) > 0:
		return slot + " lost " + strings.Join(lost, ", and ")
	case loss.KeptPages > 0:
		return fmt.Sprintf("%s kept its %s", slot, text.Plural(loss.KeptPages, "unsynced page"))
	}
	return slot + " lost nothing"
}

// few keeps a step's record of a readable length.
func few(paths []string) string {
	const most = 3
	if len(paths) > most+1 {
		paths = append(paths[:most:most], fmt.Sprintf("%d more", len(paths)-most))
	}
	return text.List(paths)
}
