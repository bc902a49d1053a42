package harness

import (
	"slices"

	"github.com/sunder-harness/sunder/systems/servers"
)

// Planning returns options for preparing many jobs that will never run. They
// leave out the supplied binaries, which are slow to examine, but for those that
// steps change to: without them the plan may be invalid.
func (o Options) Planning() Options {
	o.Progress = nil
	if len(o.Binaries) == 0 {
		return o
	}
	o.Binaries = slices.DeleteFunc(slices.Clone(o.Binaries), func(b Binary) bool {
		_, notVersion := servers.Normalize(b.Name)
		return notVersion != nil
	})
	o.Systems = slices.Clone(o.Systems)
	for i := range o.Systems {
		// A binary stands in for an image that the runtime may be unable to run.
		programs := slices.Clone(o.Systems[i].Programs)
		programs[0].Image, o.Systems[i].Programs = nil, programs
	}
	return o
}
