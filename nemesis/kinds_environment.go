package nemesis

import "github.com/sunder-harness/sunder/nemesis/plan"

// The words that select the faults of a node's surroundings.
const linksGroup = "links"

func environmentKinds() []plan.Kind { return []plan.Kind{delayKind} }
