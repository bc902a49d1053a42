package compose

import (
	"cmp"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

const configDir = "config"

// shareable returns the settings without the secret ones, which the reader could not supply.
func shareable(set plan.Settings) plan.Settings {
	set = maps.Clone(set)
	maps.DeleteFunc(set, func(key, value string) bool { return secret.Mask(key, value) == secret.Mark })
	return set
}

// writeConfig saves what the run kept of the user's configuration, and points the scenario at it.
func (e *Export) writeConfig(dir string, sc *plan.Scenario) error {
	tailoring := e.job.Tailoring()
	sc.Set, sc.Secure = shareable(sc.Set), tailoring.Secure
	for _, f := range tailoring.Files {
		sc.Config = configDir
		if len(tailoring.Files) == 1 {
			sc.Config = path.Join(configDir, f.Path)
		}
		err := cmp.Or(os.MkdirAll(filepath.Join(dir, configDir), 0o755), os.WriteFile(filepath.Join(dir, configDir, f.Path), f.Data, 0o644))
		if err != nil {
			return err
		}
	}
	return nil
}

// Matches reports whether a run had the export's version, settings and security.
func (e *Export) Matches(sc *plan.Scenario, h history.Header) bool {
	var digest string
	if h.Config != nil {
		digest = h.Config.Digest
	}
	tailoring := e.job.Tailoring()
	return sc.Version == e.Scenario.Version && maps.Equal(shareable(sc.Set), shareable(e.Scenario.Set)) &&
		h.Secure == tailoring.Secure && digest == tailoring.Digest
}

// Caveats tells what of the user's own the export holds, and what it leaves out.
func (e *Export) Caveats() (lines []string) {
	kept := shareable(e.Scenario.Set)
	for _, key := range slices.Sorted(maps.Keys(e.Scenario.Set)) {
		if _, ok := kept[key]; !ok {
			lines = append(lines, "the export leaves out the secret setting "+key)
		}
	}
	if len(e.job.Tailoring().Files) > 0 {
		lines = append(lines, filepath.Join(e.dir, configDir)+" holds your configuration, less its secrets and the keys that a run replaces: read it before you share it")
	}
	return lines
}
