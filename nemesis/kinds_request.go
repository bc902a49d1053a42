package nemesis

import "github.com/sunder-harness/sunder/nemesis/plan"

func requestKinds() []plan.Kind { return nil }
