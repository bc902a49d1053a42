package disk

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/quantity"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Truncate is the verb "truncate".
var Truncate = damageKind("truncate", "kill servers, cut the tail off their newest file, and start them again",
	func(d *plan.Draft, on onData) *truncate {
		return &truncate{onFiles{onData: on}, plan.Pick[quantity.Size](d, 1, 100, 4<<10, 64<<10)}
	})

type truncate struct {
	onFiles
	By quantity.Size `yaml:"by"`
}

func (a *truncate) Apply(ctx context.Context, s *steps.Step) error {
	by := cmp.Or(a.By, 4<<10)
	return a.inflict(ctx, s, "cut "+by.String()+" off the newest file of ", cluster.Damage{Truncate: int64(by)})
}
