package nemesis

import "github.com/sunder-harness/sunder/nemesis/plan"

func environmentKinds() []plan.Kind { return nil }
