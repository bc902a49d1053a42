package disk

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/nemesis/internal/nodes"
	"github.com/sunder-harness/sunder/nemesis/internal/steps"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// onFiles is the argument of the faults that change single files.
type onFiles struct {
	onData
	// File narrows the choice to paths that end like a pattern, such as "*.wal".
	File string `yaml:"file" empty:"no"`
}

func (o *onFiles) Check(s *plan.Scope) error {
	if _, err := path.Match(o.File, ""); err != nil {
		return fmt.Errorf(`%q is not a pattern: write it like "*.wal"`, o.File)
	}
	return s.Targets(o.Nodes)
}

func (o *onFiles) inflict(ctx context.Context, s *steps.Step, text string, damage cluster.Damage) error {
	chosen, err := o.withData(ctx, s)
	if err != nil {
		return err
	}
	beginDamage(s, text+chosen.String(), chosen)
	return s.ProbeEach(func(nd *nodes.Node) (string, error) {
		return o.whileDown(ctx, s, nd, func() (string, error) {
			damage := damage
			damage.Dir, damage.Pattern = nd.DataDir(), o.File
			changed, err := nd.Inflict(ctx, damage)
			if err == nil && len(changed) == 0 {
				err = steps.Skip("%s has no such file with anything in it", nd.Slot)
			}
			var said []string
			for _, w := range changed {
				if damage.Truncate > 0 {
					said = append(said, fmt.Sprintf("%s on %s now ends at byte %d", w.File, nd.Slot, w.Offsets[0]))
				} else {
					said = append(said, fmt.Sprintf("%s on %s reads back changed at %v", w.File, nd.Slot, w.Offsets))
				}
			}
			return strings.Join(said, "; "), err
		})
	})
}
