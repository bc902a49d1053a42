package network

import (
	"errors"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// shapingKind completes the kind of a fault that shapes links.
func shapingKind[A any, P interface {
	*A
	steps.Action
}](verb, doc string, needs cluster.Feature, draw func(*plan.Draft) P) plan.Kind {
	return plan.Kind{
		Verb: verb, Doc: doc, New: func() plan.Args { return P(new(A)) },
		Lasts: true, Effect: history.LinksSlowed, Groups: []string{"links"},
		Generate: func(d *plan.Draft) []plan.Step {
			if !d.Can(plan.Ability(needs)) {
				return nil
			}
			return []plan.Step{{Args: draw(d), For: d.Length()}}
		},
	}
}

// sample is the argument of a fault that hits a random share of the packets.
type sample struct {
	packets
	Share quantity.Percent `yaml:"share"`
}

func drawSample(d *plan.Draft) sample {
	return sample{drawPackets(d), plan.Pick[quantity.Percent](d, 5, 20, 50)}
}

func (a *sample) Check(s *plan.Scope) error {
	if a.Share == 0 {
		return errors.New(`"share" must say how many of the packets, such as 10%`)
	}
	return a.packets.Check(s)
}
