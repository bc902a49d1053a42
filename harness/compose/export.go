// Package compose turns a plan into a folder in which Docker Compose runs it,
// for a reader who has neither sunder nor Go.
//
// The folder holds the programs themselves. Compose makes the nodes, and one more
// container is the controller: this same program, which Open tells what to run.
//
// Each node's first process is the agent, which takes one connection on a Unix
// socket in a shared volume. It idles after the run, since Compose would otherwise
// stop the controller before it had written its report.
package compose

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/custom"
)

// ControllerCommand is the argument with which the folder starts this program.
// With it, and perhaps --keep, the program must run the Controller of its
// working directory.
const ControllerCommand = "compose-controller"

// The contents of the folder, beside those of docker.WriteCompose.
const (
	scenarioFile = "scenario.yaml"
	manifestFile = "manifest.json"
	readmeFile   = "README.md"
	bugFile      = "bug-report.md"
	systemDir    = "system"
)

// manifest tells the controller what its image holds. It needs no version, since
// the program that reads it is the one that wrote it.
type manifest struct {
	// Image is the one that the folder's image is built on, if any.
	Image string        `json:"image,omitempty"`
	Stock harness.Stock `json:"stock"`
	// Driver is where the image has a compiled driver, if any.
	Driver string `json:"driver,omitempty"`
	// Signatures are those of the findings that the folder is meant to show.
	Signatures []string `json:"signatures,omitempty"`
}

// Export is a folder that is about to be written.
type Export struct {
	// Scenario is resolved, with its steps and seed. It is what the folder runs.
	Scenario *plan.Scenario

	dir    string
	job    *harness.Job
	system string
	// file is nil unless the system is defined in YAML.
	file       *custom.Portable
	controller docker.ComposeController
	manifest   manifest
}

// New validates a scenario for export to dir, which must be empty or absent. It
// writes nothing, and every error is one of the input. The options' runtime is
// ignored: what this machine can do says nothing about the reader's. A driverImage
// outranks the one that a system file names for its driver.
func New(dir string, sc *plan.Scenario, o harness.Options, driverImage string) (*Export, error) {
	switch entries, err := os.ReadDir(dir); {
	case len(entries) > 0:
		return nil, fmt.Errorf("%s is not empty: name a new folder", dir)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot export into %s: %w", dir, err)
	}
	o.Runtime = nil
	job, err := harness.Prepare(sc, o)
	if err != nil {
		return nil, err
	}
	system, err := o.FindSystem(job.Scenario)
	if err != nil {
		return nil, err
	}
	e := &Export{Scenario: job.Scenario, dir: dir, job: job, system: system.Name, controller: docker.ComposeController{Command: ControllerCommand}}
	if file := sc.SystemFile(); file != "" {
		e.file, err = custom.Pack(file, driverImage)
		if err == nil {
			err = e.file.Check(o.Image)
		}
		if err != nil {
			return nil, err
		}
		e.controller.Image, e.controller.Driver = e.file.DriverImage, e.file.DriverProgram
	}
	if driverImage != e.controller.Image && driverImage != "" {
		return nil, fmt.Errorf("--driver-image: %s has no driver", system.Name)
	}
	if err := docker.CheckCompose(cluster.Spec{Nodes: job.Slots(), Image: o.Image, Agent: o.Agent}, e.controller); err != nil {
		return nil, err
	}
	return e, nil
}

// CheckPoints refuses a plan that names a point which its server does not have.
func (e *Export) CheckPoints(ctx context.Context) error { return e.job.CheckPoints(ctx) }

// Write fetches the servers and fills the folder. After an error it leaves no part of an export.
func (e *Export) Write(ctx context.Context, seen Evidence) (err error) {
	spec, stock, err := e.job.Provision(ctx)
	if err != nil {
		return err
	}
	for i, s := range stock.Servers {
		// Where a program lay on this machine is not the reader's business.
		if filepath.IsAbs(s.Origin) {
			stock.Servers[i].Origin = filepath.Base(s.Origin)
		}
	}
	e.manifest = manifest{Image: spec.Image, Stock: stock}
	if e.controller.Driver != "" {
		e.manifest.Driver = docker.ComposedDriver
	}

	// The files are made apart and moved in, so that a failure removes only them.
	if err := os.MkdirAll(e.dir, 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(e.dir, ".unfinished-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(stage)) }()
	if err := docker.WriteCompose(ctx, stage, spec, e.controller); err != nil {
		return err
	}
	if err := cmp.Or(e.writeScenario(stage), e.writeTexts(stage, seen), ctx.Err()); err != nil {
		return err
	}
	return moveEntries(stage, e.dir)
}

// Servers lists the programs that Write put into the folder.
func (e *Export) Servers() []history.Server { return slices.Clone(e.manifest.Stock.Servers) }

func (e *Export) writeScenario(dir string) error {
	sc := *e.Scenario
	if err := e.writeConfig(dir, &sc); err != nil {
		return err
	}
	if e.file != nil {
		name, err := e.file.Save(filepath.Join(dir, systemDir))
		if err != nil {
			return err
		}
		sc.System = path.Join(systemDir, name)
	}
	return os.WriteFile(filepath.Join(dir, scenarioFile), sc.Marshal(), 0o644)
}

// writeTexts writes all that depends on the evidence.
func (e *Export) writeTexts(dir string, seen Evidence) error {
	for _, f := range seen.Findings {
		e.manifest.Signatures = append(e.manifest.Signatures, f.Signature)
	}
	data, err := json.MarshalIndent(e.manifest, "", "  ")
	if err != nil {
		return err
	}
	saved, err := os.ReadFile(filepath.Join(dir, scenarioFile))
	if err != nil {
		return err
	}
	s := e.tell(seen, string(saved))
	return cmp.Or(os.WriteFile(filepath.Join(dir, manifestFile), append(data, '\n'), 0o644), s.write(dir, readmeFile), s.write(dir, bugFile))
}

// moveEntries replaces nothing, since a fetch leaves minutes for files to appear.
func moveEntries(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := os.Lstat(filepath.Join(to, entry.Name())); err == nil {
			return fmt.Errorf("%s is no longer empty", to)
		}
	}
	for _, entry := range entries {
		if err := os.Rename(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
