package harness

import "slices"

// Planning returns options for preparing many jobs that will never run. They
// leave out the supplied binaries, which are slow to examine.
func (o Options) Planning() Options {
	if o.Progress = nil; len(o.Binaries) == 0 {
		return o
	}
	o.Binaries, o.Systems = nil, slices.Clone(o.Systems)
	for i := range o.Systems {
		// A binary stands in for an image that the runtime may be unable to run.
		programs := slices.Clone(o.Systems[i].Programs)
		programs[0].Image, o.Systems[i].Programs = nil, programs
	}
	return o
}
