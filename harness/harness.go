// Package harness is the controller of one run:
//
//	scenario -> plan -> nodes -> [ nemesis | workload | observer ] -> heal -> settle -> history -> checkers -> result
//
// Prepare refuses bad input before anything starts. Run then always ends with a
// run folder, in which a failure of the harness is a verdict like any other.
package harness

import (
	"io"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// DefaultOut is the folder that holds run folders unless Options.Out is set.
const DefaultOut = "sunder-runs"

// Options are what a run needs beside its scenario. Runtime must be set, and
// so must Systems unless the scenario names a system's file.
type Options struct {
	Systems []systems.System
	Runtime cluster.Runtime
	// Workloads are offered beside the built-in ones.
	Workloads []workloads.Workload
	// OwnFaults are offered beside the built-in ones.
	OwnFaults []nemesis.Fault
	// Checkers judge every run, beside those of membership and of its workloads.
	Checkers []Checker

	// Faults, if not nil, has the steps generated from the kinds that it selects.
	Faults []plan.Word
	// Binaries are run in place of the scenario's version.
	Binaries []Binary
	// Image is a container image that holds the system's programs.
	Image string
	// Stock, if set, lists programs that the runtime's nodes already have.
	Stock *Stock
	// Agent is a Linux build of this program, for a controller that is not one.
	Agent string
	// Config, if set, takes the place of the scenario's. Secure adds to the scenario's.
	Config string
	Secure bool
	// SaveData adds each node's data directory, unredacted, to the evidence of a violation.
	SaveData bool
	// FailFast ends a run as soon as its history so far shows a violation.
	FailFast bool
	// Keep leaves the cluster running until it is cleaned.
	Keep   bool
	Out    string
	Budget linearizability.Budget

	// Progress, if set, is told how the run is going. It must not block.
	Progress func(Progress)
	// Verbose, if set, gets a copy of the controller's log.
	Verbose io.Writer
}

// Checker is a checker of your own.
type Checker struct {
	// Properties are those that it reports, which a scenario may then expect.
	Properties []string
	checkers.Checker
}

// Binary is a server's executable that the user supplies.
type Binary struct {
	// Name is one of the system's programs. Empty means the first.
	Name string
	Path string
}

// Progress is a moment of a run.
type Progress struct {
	// Phase is empty while servers are fetched and nodes are made.
	Phase   history.Phase
	Elapsed time.Duration
	// OK, Fail and Unknown count the operations so far.
	OK, Fail, Unknown int64
	// News is what just happened. It is empty for the ticks between.
	News string
}

// AllWorkloads lists the built-in workloads, the systems' own, and the options'.
func (o Options) AllWorkloads() []workloads.Workload {
	all := workloads.All()
	for _, system := range o.Systems {
		all = append(all, system.Workloads...)
	}
	return append(all, o.Workloads...)
}

// Kinds lists the verbs that a scenario may use.
func (o Options) Kinds() []plan.Kind { return nemesis.Kinds(o.OwnFaults...) }

func (o Options) tell(news string) {
	if o.Progress != nil {
		o.Progress(Progress{News: news})
	}
}
