package nemesis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// shapingKind completes the kind of a fault that shapes links.
func shapingKind[A any, P interface {
	*A
	action
}](verb, doc string, needs cluster.Feature, draw func(*plan.Draft) P) plan.Kind {
	return plan.Kind{
		Verb: verb, Doc: doc, New: func() plan.Args { return P(new(A)) }, Lasts: true, Groups: []string{linksGroup},
		Generate: func(d *plan.Draft) []plan.Step {
			if !d.Can(plan.Ability(needs)) {
				return nil
			}
			return []plan.Step{{Args: draw(d), For: d.Length()}}
		},
	}
}

// drawMilliseconds draws one of some durations.
func drawMilliseconds(d *plan.Draft, choices ...time.Duration) plan.Duration {
	return plan.Duration(plan.Pick(d, choices...) * time.Millisecond)
}

var delayKind = shapingKind("delay", "make packets late, with optional jitter", cluster.Shaping, func(d *plan.Draft) *delay {
	// From a slow link to one that outlasts common election time-outs.
	by := drawMilliseconds(d, 20, 100, 400, 1500)
	return &delay{drawReach(d), by, plan.Pick(d, 0, by/4, by)}
})

type delay struct {
	reach
	By     plan.Duration `yaml:"by"`
	Jitter plan.Duration `yaml:"jitter" empty:"ok"`
}

func (a *delay) Check(s *plan.Scope) error {
	switch {
	case a.By == 0:
		return errors.New(`"by" must say how late packets are, such as 100ms`)
	case a.Jitter > a.By:
		return errors.New(`"jitter" cannot be more than "by"`)
	}
	return a.reach.Check(s)
}

func (a *delay) apply(ctx context.Context, s *step) error {
	text := "delay %s by " + a.By.String()
	if a.Jitter > 0 {
		text += fmt.Sprint(" ± ", a.Jitter)
	}
	return a.shape(ctx, s, text, cluster.Delay, cluster.Effect{Delay: a.By.Std(), Jitter: a.Jitter.Std()})
}

// some is the argument of a fault that befalls packets at random.
type some struct {
	reach
	Share percent `yaml:"share"`
}

func drawSome(d *plan.Draft) some { return some{drawReach(d), plan.Pick[percent](d, 5, 20, 50)} }

func (a *some) Check(s *plan.Scope) error {
	if a.Share == 0 {
		return errors.New(`"share" must say how many of the packets, such as 10%`)
	}
	return a.reach.Check(s)
}

var lossKind = shapingKind("loss", "drop a share of the packets", cluster.Shaping, func(d *plan.Draft) *loss {
	return &loss{drawSome(d)}
})

type loss struct{ some }

func (a *loss) apply(ctx context.Context, s *step) error {
	return a.shape(ctx, s, "drop "+a.Share.String()+" of %s", cluster.Lose, cluster.Effect{Chance: a.Share.fraction()})
}

var duplicateKind = shapingKind("duplicate", "deliver a share of the packets twice", cluster.Duplicating, func(d *plan.Draft) *duplicate {
	return &duplicate{drawSome(d)}
})

type duplicate struct{ some }

func (a *duplicate) Check(s *plan.Scope) error {
	return cmp.Or(a.some.Check(s), s.Need(plan.Ability(cluster.Duplicating)))
}

func (a *duplicate) apply(ctx context.Context, s *step) error {
	return a.shape(ctx, s, "duplicate "+a.Share.String()+" of %s", cluster.Duplicate, cluster.Effect{Chance: a.Share.fraction()})
}

var reorderKind = shapingKind("reorder", "keep back a share of the packets, so that others overtake them", cluster.Shaping, func(d *plan.Draft) *reorder {
	return &reorder{drawSome(d), drawMilliseconds(d, 10, 100, 500)}
})

type reorder struct {
	some
	// By is how long they are kept back.
	By plan.Duration `yaml:"by"`
}

func (a *reorder) apply(ctx context.Context, s *step) error {
	by := cmp.Or(a.By.Std(), 100*time.Millisecond)
	return a.shape(ctx, s, "keep back "+a.Share.String()+" of %s for "+by.String(), cluster.Reorder, cluster.Effect{Chance: a.Share.fraction(), Delay: by})
}

var throttleKind = shapingKind("throttle", "limit the bandwidth of links", cluster.Shaping, func(d *plan.Draft) *throttle {
	return &throttle{reach: drawReach(d), Rate: plan.Pick[bitRate](d, 32e3, 128e3, 1e6)}
})

type throttle struct {
	reach
	// Rate is for each link and direction.
	Rate bitRate `yaml:"rate"`
	// Buffer is how long a packet may have to queue before it is dropped instead.
	Buffer plan.Duration `yaml:"buffer"`
}

func (a *throttle) Check(s *plan.Scope) error {
	if a.Rate == 0 {
		return errors.New(`"rate" must say how much a link carries, such as 1Mbit/s`)
	}
	return a.reach.Check(s)
}

func (a *throttle) apply(ctx context.Context, s *step) error {
	effect := cluster.Effect{Rate: int64(a.Rate), Delay: cmp.Or(a.Buffer.Std(), time.Second)}
	return a.shape(ctx, s, "limit %s to "+a.Rate.String(), cluster.Throttle, effect)
}

var flapKind = shapingKind("flap", "take links down and up, again and again", cluster.Shaping, func(d *plan.Draft) *flap {
	return &flap{drawReach(d), drawMilliseconds(d, 200, 1000, 2000), drawMilliseconds(d, 200, 1000)}
})

type flap struct {
	reach
	Down plan.Duration `yaml:"down"`
	Up   plan.Duration `yaml:"up"`
}

func (a *flap) apply(ctx context.Context, s *step) error {
	effect := cluster.Effect{Down: cmp.Or(a.Down.Std(), time.Second), Up: cmp.Or(a.Up.Std(), time.Second)}
	return a.shape(ctx, s, "drop %s"+fmt.Sprintf(" for %v in every %v", effect.Down, effect.Down+effect.Up), cluster.Flap, effect)
}

var holdKind = shapingKind("hold", "keep packets back; the heal delivers them all at once", cluster.Shaping, func(d *plan.Draft) *hold {
	return &hold{drawReach(d)}
})

type hold struct{ reach }

func (a *hold) apply(ctx context.Context, s *step) error {
	return a.shape(ctx, s, "hold %s", cluster.Hold, cluster.Effect{})
}
