package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/custom"
)

func (p Program) scenarioNames() []string {
	if p.Scenarios == nil {
		return nil
	}
	names, _ := fs.Glob(p.Scenarios, "*.yaml") // fails only on a bad pattern
	for i := range names {
		names[i] = strings.TrimSuffix(names[i], ".yaml")
	}
	return names
}

// target finds what to run: a system or its file, whose steps are yet to be
// generated, a built-in scenario, or a scenario's file.
func (p Program) target(word string) (sc *plan.Scenario, isSystem bool, err error) {
	names, lower := p.scenarioNames(), strings.ToLower(word)
	if slices.Contains(names, lower) {
		sc, err = p.readScenario(p.Scenarios.Open, lower+".yaml")
		return sc, false, err
	}
	for _, system := range p.Systems {
		names = append(names, system.Name)
		if system.Name == lower {
			return &plan.Scenario{System: system.Name}, true, nil
		}
	}
	switch info, err := os.Stat(word); {
	case errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(word, "./"+string(filepath.Separator)):
		return nil, false, nearest.Unknown("system or scenario", word, names)
	case err == nil && info.IsDir():
		return nil, false, fmt.Errorf("%s is a folder: to run a saved plan again, name %s", word, filepath.Join(word, "scenario.yaml"))
	case isSystemFile(word) && !yamlfile.IsFile(word):
		return nil, false, fmt.Errorf("%s describes a system, so its name must end in .yaml", word)
	case isSystemFile(word):
		return &plan.Scenario{System: word}, true, nil
	}
	sc, err = p.readScenario(func(name string) (fs.File, error) { return os.Open(name) }, word)
	return sc, false, err
}

func (p Program) readScenario(open func(string) (fs.File, error), name string) (*plan.Scenario, error) {
	file, err := open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	sc, err := plan.Parse(name, file, nemesis.Kinds(p.OwnFaults...))
	// The file in a run folder is named after no scenario.
	if base := strings.TrimSuffix(filepath.Base(name), filepath.Ext(name)); err == nil && sc.Name == "" && base != "scenario" {
		sc.Name = base
	}
	return sc, err
}

// isSystemFile tells a system's file from a scenario or a campaign, by keys that only it has.
func isSystemFile(path string) bool {
	// A pipe can be read only once, and a system's file has neighbours.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	keys := yamlfile.TopKeys(file)
	return custom.IsCompose(keys) || slices.ContainsFunc(keys, func(key string) bool { return key == "programs" || key == "processes" || key == "roles" })
}

// anchorSystems makes the system files of a campaign count from its folder.
func anchorSystems(entries []campaign.Entry, dir string) {
	for _, e := range entries {
		for i, system := range e.System {
			if name := string(system); yamlfile.IsFile(name) && !filepath.IsAbs(name) {
				e.System[i] = plan.Word(filepath.Join(dir, name))
			}
		}
	}
}

// override lays the flags over a scenario.
func override(c *urfave.Context, sc *plan.Scenario) (err error) {
	given := func(flag string) bool {
		if c.IsSet(flag) {
			sc.Override(flag)
		}
		return c.IsSet(flag)
	}
	if given("version") {
		sc.Version = c.String("version")
	}
	if given("nodes") {
		if err := sc.Nodes.UnmarshalText([]byte(c.String("nodes"))); err != nil {
			return fmt.Errorf("--nodes: %w", err)
		}
	}
	set, err := settings(c)
	if err != nil {
		return err
	}
	for key, value := range set {
		sc.Override("set." + key)
		sc.Set = sc.Set.With(plan.Settings{key: value})
	}
	if given("secure") {
		sc.Secure = c.Bool("secure")
	}
	if given("workload") {
		sc.Workload = plan.Words(strings.Join(c.StringSlice("workload"), ","))
	}
	if given("consistency") {
		sc.Consistency = c.String("consistency")
	}
	if given("concurrency") {
		sc.Concurrency = c.Int("concurrency")
	}
	if given("rate") {
		sc.Rate = new(c.Int("rate"))
	}
	if given("seed") {
		sc.Seed = new(c.Int64("seed"))
	}
	if given("max-outage") {
		sc.MaxOutage, err = duration(c, "max-outage")
		if err != nil {
			return err
		}
	}
	if given("time-limit") {
		sc.TimeLimit, err = duration(c, "time-limit")
	}
	return err
}
