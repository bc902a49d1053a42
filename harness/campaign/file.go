package campaign

import (
	"cmp"
	"errors"
	"io"
	"slices"

	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

// Format is the version of the campaign format that this package reads.
const Format = 1

// File is a campaign as it is written.
type File struct {
	Format int    `yaml:"format"`
	Name   string `yaml:"name"`
	// Budget and Parallel are the defaults for --budget and --parallel.
	Budget   plan.Duration `yaml:"budget"`
	Parallel int           `yaml:"parallel"`
	Runs     []Entry       `yaml:"runs"`
	Known    []Known       `yaml:"known"`

	source yamlfile.Source
}

// Entry is a part of the matrix: random plans on a system, or scenarios. Each
// system or scenario is run on each version with each workload.
type Entry struct {
	System []plan.Word `yaml:"system" short:"true"`
	// Scenario lists files, and names of built-in scenarios in which * matches anything.
	Scenario []string `yaml:"scenario"`
	// KnownBugs, if given, keeps only the scenarios that expect a finding, or only the others.
	KnownBugs *bool `yaml:"known-bugs"`
	// Control also runs each scenario's control.
	Control  bool        `yaml:"control"`
	Version  []string    `yaml:"version"`
	Workload []plan.Word `yaml:"workload"`
	// Nemesis selects the faults of which each random plan enables a few.
	Nemesis []plan.Word `yaml:"nemesis"`
	// Nodes lists the sizes to draw from.
	Nodes []plan.Nodes  `yaml:"nodes"`
	Set   plan.Settings `yaml:"set"`
	// Vary, if false, draws none of the system's variations.
	Vary      *bool         `yaml:"vary"`
	TimeLimit plan.Duration `yaml:"time-limit"`
	Rate      *int          `yaml:"rate"`
	// UpgradeTo and MaxOutage are those of a scenario, for every run.
	UpgradeTo string        `yaml:"upgrade-to"`
	MaxOutage plan.Duration `yaml:"max-outage" empty:"no"`
	// Seeds is how many runs each combination gets. Without it, they go on until
	// the budget is spent.
	Seeds *int `yaml:"seeds"`
}

// Parse reads a campaign. The file's name is for errors.
func Parse(file string, r io.Reader) (*File, error) {
	f := &File{}
	source, err := yamlfile.Read(file, r, f, yamlfile.ReaderOf(plan.ReadNodes))
	f.source = source
	switch err := cmp.Or(source.CheckFormat("campaign", f.Format, Format), err); {
	case err != nil:
		return nil, err
	case len(f.Runs) == 0:
		return nil, source.ErrorAt("runs", errors.New(`the campaign has no runs: add a line such as "runs: [etcd]"`))
	case f.Parallel < 0:
		return nil, source.ErrorAt("parallel", errors.New(`"parallel" must be at least 1`))
	}
	if err := checkKnown(f.Known, source); err != nil {
		return nil, err
	}
	return f, nil
}

func (e Entry) check() error {
	random, scripted := len(e.System) > 0, len(e.Scenario) > 0
	switch {
	case random == scripted:
		return errors.New(`an entry names either a "system" or a "scenario"`)
	case random && (e.Control || e.KnownBugs != nil):
		return errors.New(`"control" and "known-bugs" apply only to scenarios`)
	case scripted && (len(e.Nemesis) > 0 || e.Vary != nil):
		return errors.New(`"nemesis" and "vary" apply only to random plans, and a scenario has its own steps`)
	case e.Seeds != nil && *e.Seeds < 1:
		return errors.New(`"seeds" is a number of runs, at least 1`)
	case slices.Contains(e.Nemesis, plan.None) && len(e.Nemesis) > 1:
		return errors.New(`"none" stands alone among the faults`)
	}
	return nil
}
