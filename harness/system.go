package harness

import (
	"fmt"
	"path"
	"path/filepath"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/trust"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/custom"
)

// systemDir, in a run folder, holds the copy of a system's file and of its driver.
const systemDir = "system"

// FindSystem returns the system that a scenario names: one of Systems, or a file.
func (o Options) FindSystem(sc *plan.Scenario) (systems.System, error) {
	if file := sc.SystemFile(); file != "" {
		return custom.Load(file)
	}
	return nearest.Find("system", sc.System, o.Systems, func(s systems.System) string { return s.Name })
}

// keepSystem copies a system's files into the run folder, and returns the
// scenario as it is to be saved there.
func (j *Job) keepSystem(folder results.Folder) (*plan.Scenario, error) {
	for _, command := range j.Scenario.Commands() {
		if err := trust.GrantCommand(command); err != nil {
			j.options.tell("warning: replay and shrink will refuse this run: " + err.Error())
		}
	}
	if j.system.Save == nil {
		return j.Scenario, nil
	}
	dir := filepath.Join(folder.Dir, systemDir)
	name, err := j.system.Save(dir)
	if err != nil {
		return nil, fmt.Errorf("keep the system's file: %w", err)
	}
	if err := trust.Grant(dir); err != nil {
		j.options.tell("warning: replay and shrink will refuse this run: " + err.Error())
	}
	saved := *j.Scenario
	saved.System = path.Join(systemDir, name)
	return &saved, nil
}
