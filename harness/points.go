package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/symbols"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// CheckPoints refuses a plan that names a function or a line which the server does
// not have. It fetches the servers if the plan names any, which Prepare never does.
// Every error is one of the input: a server that cannot be had is left for Run to
// report, and a program in an image for the step that names the point.
func (j *Job) CheckPoints(ctx context.Context) error {
	if len(j.layout.Points) == 0 {
		return nil
	}
	all, _ := j.fetch(ctx)
	if all == nil || len(all.files) < len(all.servers) {
		return nil
	}
	var read []*symbols.Program
	for _, file := range all.files {
		program, err := symbols.Open(file.Path)
		if err != nil {
			return nil // a script may start a program that only its node knows
		}
		read = append(read, program)
	}
	for _, point := range j.layout.Points {
		if err := resolveInAny(read, point); err != nil {
			return j.Scenario.ErrorAtStep(point.Step, err)
		}
	}
	return nil
}

// resolveInAny accepts a point of any program, since only the adapter knows which one a process runs.
func resolveInAny(programs []*symbols.Program, point plan.Point) (first error) {
	at := symbols.Entry
	if point.Return {
		at = symbols.Return
	}
	for _, program := range programs {
		_, err := program.Resolve(point.Name, at)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	return first
}

// Executables fetches the job's servers, and returns their files on this machine.
func (j *Job) Executables(ctx context.Context) ([]Binary, error) {
	all, err := j.fetch(ctx)
	if err != nil {
		return nil, err
	}
	var binaries []Binary
	for _, p := range j.system.Programs {
		name := all.places[release{p.Name, j.Scenario.Version}].file
		if i := slices.IndexFunc(all.files, func(f cluster.Program) bool { return f.Name == name }); i >= 0 {
			binaries = append(binaries, Binary{Name: p.Name, Path: all.files[i].Path})
		}
	}
	if len(binaries) == 0 {
		return nil, fmt.Errorf("the programs of %s are in an image", j.system.Name)
	}
	return binaries, nil
}

// PointError is returned by [Job.Run] if a node refused a point of the plan: its
// program has no such place, or cannot be stopped at any. It is an error of the input.
type PointError struct{ error }

func (e *PointError) Unwrap() error { return e.error }

// pointError returns nil unless that is why a run failed.
func pointError(failure error) error {
	if errors.Is(failure, cluster.ErrUnknownPoint) || errors.Is(failure, cluster.ErrUntraceable) {
		return &PointError{failure}
	}
	return nil
}
