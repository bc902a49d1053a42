package harness

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
)

// surveyed names what a survey depends on.
type surveyed struct{ runtime, agent, hosts string }

// surveys are kept for the life of the program, since a campaign prepares
// thousands of jobs and a survey makes nodes.
var surveys = struct {
	sync.Mutex
	lacks map[surveyed]map[cluster.Feature]error
}{lacks: map[surveyed]map[cluster.Feature]error{}}

// lacks says why the runtime rules a feature out, if it does. A runtime that
// fails altogether rules out nothing: that is no fault of the input, and the
// run will report it.
func (o Options) lacks(feature cluster.Feature) error {
	// Nodes that were made ahead serve one run, and a survey would use them up.
	if o.Runtime == nil || o.Stock != nil {
		return nil
	}
	surveys.Lock()
	defer surveys.Unlock()
	key := surveyed{runtime: o.Runtime.Name(), agent: o.Agent}
	if hosted, ok := o.Runtime.(cluster.Hosted); ok {
		key.hosts = strings.Join(hosted.Hosts(), " ")
	}
	if _, ok := surveys.lacks[key]; !ok {
		lacks, err := cluster.Survey(context.Background(), o.Runtime, o.Agent)
		if err != nil {
			lacks = nil
		}
		surveys.lacks[key] = lacks
	}
	if err := surveys.lacks[key][feature]; err != nil {
		return fmt.Errorf("the %s runtime cannot %s here: %w", key.runtime, feature, err)
	}
	return nil
}
