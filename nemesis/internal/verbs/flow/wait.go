// Package flow has the verbs that order the steps of a plan, and break nothing.
package flow

import (
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Wait is the verb "wait". The runner carries it out, as it does a step's "when".
var Wait = plan.Kind{
	Verb: plan.Wait,
	Doc:  "wait for a time, a step, a log line or a condition on the views",
	New:  func() plan.Args { return &plan.Trigger{} },
}
