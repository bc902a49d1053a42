package harness

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
)

// lacks says, for each feature that a runtime does not have, why not.
type lacks map[cluster.Feature]error

// surveyKey names what a survey depends on.
type surveyKey struct{ runtime, agent, hosts string }

// surveys maps a surveyKey to its lacks. They are kept for the life of the
// program, since a campaign prepares thousands of jobs and a survey makes nodes.
var surveys sync.Map

// survey tries every feature on idle nodes of the runtime. A runtime that fails
// altogether lacks nothing: that is no fault of the input, and the run will report it.
func (o Options) survey(ctx context.Context) lacks {
	// Nodes that were made ahead serve one run, and a survey would use them up.
	if o.Runtime == nil || o.Stock != nil {
		return nil
	}
	key := surveyKey{runtime: o.Runtime.Name(), agent: o.Agent}
	if hosted, ok := o.Runtime.(cluster.Hosted); ok {
		key.hosts = strings.Join(hosted.Hosts(), " ")
	}
	if known, ok := surveys.Load(key); ok {
		return known.(lacks)
	}
	failures, err := cluster.Survey(ctx, o.Runtime, o.Agent)
	if ctx.Err() != nil {
		return nil
	}
	found := lacks{}
	for feature, failure := range failures {
		if err == nil && failure != nil {
			found[feature] = fmt.Errorf("the %s runtime cannot %s here: %w", key.runtime, feature, failure)
		}
	}
	surveys.Store(key, found)
	return found
}
