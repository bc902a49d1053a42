package disk

import (
	"context"
	"fmt"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// FlipBits is the verb "flip-bits".
var FlipBits = damageKind("flip-bits", "kill servers, invert random bits of their data, and start them again",
	func(d *plan.Draft, on onData) *flipBits {
		return &flipBits{onFiles{onData: on}, plan.Pick(d, 1, 8, 64)}
	})

type flipBits struct {
	onFiles
	Bits int `yaml:"bits"`
}

// mostBits keeps a step's record, which names every byte, of a readable length.
const mostBits = 1000

func (a *flipBits) Check(s *plan.Scope) error {
	if a.Bits < 0 || a.Bits > mostBits {
		return fmt.Errorf(`"bits" is 1 to %d`, mostBits)
	}
	return a.onFiles.Check(s)
}

func (a *flipBits) Apply(ctx context.Context, s *steps.Step) error {
	text := "flip a bit in the data of "
	if a.Bits > 1 {
		text = fmt.Sprintf("flip %d bits in the data of ", a.Bits)
	}
	return a.inflict(ctx, s, text, cluster.Damage{Flip: max(1, a.Bits), Seed: s.Rand.Uint64()})
}
