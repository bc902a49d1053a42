package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// The time should grow in step with the length of the chain.
func BenchmarkValidateChainedSteps(b *testing.B) {
	for _, steps := range []int{800, 8000} {
		var text strings.Builder
		text.WriteString("system: etcd\nnodes: 3\nsteps:\n- {wait: 1ms, id: s0}\n")
		for i := 1; i < steps; i++ {
			fmt.Fprintf(&text, "- {wait: 1ms, id: s%d, when: {after: s%d}}\n", i, i-1)
		}
		sc, err := plan.Parse("chain.yaml", strings.NewReader(text.String()), nemesis.Kinds())
		if err != nil {
			b.Fatal(err)
		}
		subject := subjectOf(b, "etcd")
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				if _, err := plan.Validate(sc, subject, nemesis.Kinds()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
