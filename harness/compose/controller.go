package compose

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/custom"
)

// published are the files of the last run that also lie beside the Compose file.
var published = []string{"report.html", "result.json"}

// ErrFolder marks a failure of the export's surroundings, and not of its scenario.
var ErrFolder = errors.New("the controller cannot use the export")

// Controller is an export as its controller's container sees it.
type Controller struct {
	// Job runs on the nodes that Compose has started.
	Job *harness.Job
	// Signatures are those of the findings that the export is meant to show.
	Signatures []string
}

// Open prepares the run of the export in the working directory. The process
// becomes that folder's owner, so that they can remove what it writes.
func Open(ctx context.Context, o harness.Options) (*Controller, error) {
	o.Runtime = docker.Composed()
	if err := o.Runtime.Available(ctx); err != nil {
		return nil, err
	}
	m, err := enter()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrFolder, err)
	}
	data, err := os.ReadFile(scenarioFile)
	if err != nil {
		return nil, err
	}
	sc, err := plan.Parse(scenarioFile, bytes.NewReader(data), o.Kinds())
	if err != nil {
		return nil, err
	}
	if file := sc.SystemFile(); file != "" {
		system, err := custom.Unpack(file, m.Driver)
		if err != nil {
			return nil, err
		}
		sc.System, o.Systems = system.Name, []systems.System{system}
	}
	o.Image, o.Stock = m.Image, &m.Stock
	job, err := harness.PrepareContext(ctx, sc, o)
	if err != nil {
		return nil, err
	}
	return &Controller{Job: job, Signatures: m.Signatures}, nil
}

// enter readies the folder, and reads its manifest.
func enter() (m manifest, err error) {
	if err := becomeOwner("."); err != nil {
		return m, fmt.Errorf("become the owner of the folder: %w", err)
	}
	data, err := os.ReadFile(manifestFile)
	if err != nil {
		return m, fmt.Errorf("%w: the engine must be able to mount the folder, which a remote one cannot", err)
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s: %w", manifestFile, err)
	}
	// An earlier run's verdict must not pass for that of one that fails to start.
	for _, name := range published {
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m, err
		}
	}
	return m, nil
}

// Publish copies a run's report and result to beside the Compose file.
func (*Controller) Publish(r results.Result) error {
	for _, name := range published {
		data, err := os.ReadFile(filepath.Join(r.Dir, name))
		if err != nil {
			return err
		}
		if err := os.WriteFile(name, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func becomeOwner(dir string) error {
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	owner, ok := info.Sys().(*syscall.Stat_t)
	if !ok || owner.Uid == 0 || os.Geteuid() != 0 {
		return nil
	}
	return cmp.Or(syscall.Setgroups(nil), syscall.Setgid(int(owner.Gid)), syscall.Setuid(int(owner.Uid)))
}
