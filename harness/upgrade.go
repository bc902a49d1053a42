package harness

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/servers"
)

// UpgradeBinary is the Name of a Binary that the cluster is to be upgraded to,
// whichever version it is.
const UpgradeBinary = "upgrade-to"

// supplyLater takes a binary if it is the main program at a version other than
// the first: one whose name is that version, or UpgradeBinary.
func (j *Job) supplyLater(b Binary) (taken bool, err error) {
	version, notVersion := servers.Normalize(b.Name)
	if notVersion != nil && b.Name != UpgradeBinary {
		return false, nil
	}
	binary, err := j.suppliedProgram(j.main(), b.Path)
	if err != nil {
		return true, err
	}
	j.later[cmp.Or(version, UpgradeBinary)] = binary
	return true, nil
}

// findUpgrade settles the version to upgrade to, if there is one.
func (j *Job) findUpgrade() (err error) {
	sc := j.Scenario
	if binary, ok := j.later[UpgradeBinary]; ok {
		delete(j.later, UpgradeBinary)
		main := j.main()
		output, err := j.askVersion(main, binary)
		sc.UpgradeTo = versionIn(output)
		if sc.UpgradeTo == "" && err != nil {
			return fmt.Errorf("--upgrade-to: cannot ask %s for its version: %w", binary.Path, err)
		}
		// The exit of some other program would be held against the system.
		if sc.UpgradeTo == "" && len(main.VersionArgs) > 0 {
			return fmt.Errorf("--upgrade-to: %s %s prints no version: is it %s?", binary.Path, strings.Join(main.VersionArgs, " "), main.Name)
		}
		if sc.UpgradeTo == "" || sc.UpgradeTo == sc.Version {
			sc.UpgradeTo = sc.Version + servers.OtherBuild
		}
		j.later[sc.UpgradeTo] = binary
	}
	if sc.UpgradeTo == "" {
		return nil
	}
	// A file may come from anyone, so it is never left to name a program to execute.
	sc.UpgradeTo, err = servers.Normalize(sc.UpgradeTo)
	if err != nil {
		return sc.ErrorAt("upgrade-to", fmt.Errorf("%w; only sunder run --upgrade-to takes a binary or an image", err))
	}
	switch {
	case sc.UpgradeTo == sc.Version:
		err = fmt.Errorf("the cluster starts on %s already: give the version to start from with --version", sc.Version)
	case servers.MinorsApart(sc.Version, sc.UpgradeTo) < 0:
		err = fmt.Errorf("%s is older than %s, on which the cluster starts: give the version to start from with --version", sc.UpgradeTo, sc.Version)
	default:
		return nil
	}
	return sc.ErrorAt("upgrade-to", err)
}

// planUpgrade turns the scenario's upgrade-to into steps, so that the saved plan
// says it all. Steps that already change to that version are left as they are.
// The steps name no nodes, so they also reach members that have joined by then.
func (j *Job) planUpgrade(subject plan.Subject) (err error) {
	sc := j.Scenario
	u := nemesis.Upgrade{To: sc.UpgradeTo, Faults: j.options.Faults, Subject: subject, Kinds: j.options.Kinds()}
	sc.UpgradeTo = ""
	if u.To == "" || slices.Contains(j.layout.Versions, u.To) {
		return nil
	}
	if len(j.layout.Versions) > 0 {
		return sc.ErrorAt("upgrade-to", fmt.Errorf("the steps change to %s themselves, so there can be no upgrade to %s", strings.Join(j.layout.Versions, " and "), u.To))
	}
	if !j.canGet(u.To) {
		return sc.ErrorAt("upgrade-to", fmt.Errorf("there is no way to get %s %s: pass its binary or its image to --upgrade-to", j.system.Name, u.To))
	}
	if j.system.Upgrade != nil {
		u.Rollback, err = j.system.Upgrade(sc.Version, u.To)
		if err != nil {
			return sc.ErrorAt("upgrade-to", fmt.Errorf("from %s to %s: %w; to try it anyway, write a scenario with an upgrade step", sc.Version, u.To, err))
		}
	}
	sc.Steps, err = u.Steps(sc)
	if err != nil {
		return err
	}
	j.layout, err = plan.Validate(sc, subject, u.Kinds)
	return err
}

// checkVersions sees that the plan and the supplied programs go together.
func (j *Job) checkVersions() error {
	for version := range j.later {
		if !slices.Contains(j.layout.Versions, version) || version == j.Scenario.Version {
			j.options.tell(fmt.Sprintf("warning: no step changes to %s, so its binary is not used", version))
		}
	}
	for _, version := range j.layout.Versions {
		if len(j.inImages) > 0 {
			return fmt.Errorf("a step restarts on %s, and the nodes of %s keep the image that they were made in", version, j.inImages[0])
		}
		if j.options.Image != "" && j.options.Stock == nil && !j.canGet(version) {
			return fmt.Errorf("a step restarts on %s, which the image does not hold: pass --binary %[1]s=PATH", version)
		}
	}
	return nil
}

// canGet reports whether there is a main program for a version that a step
// changes to. A Command is the same program whichever is asked for.
func (j *Job) canGet(version string) bool {
	_, supplied := j.later[version]
	main := j.main()
	return supplied || version == j.Scenario.Version || main.Package != "" || main.Archive != nil
}

// noteUntested tells of a version that sunder has not been run with.
func (j *Job) noteUntested() {
	told := slices.Clone(j.system.Tested)
	for _, version := range slices.Concat([]string{j.Scenario.Version}, j.layout.Versions) {
		if len(told) > 0 && !slices.Contains(told, strings.TrimSuffix(version, servers.OtherBuild)) {
			told = append(told, version)
			j.options.tell(fmt.Sprintf("notice: sunder has not been tested with %s %s, only with %s", j.system.Name, version, strings.Join(j.system.Tested, ", ")))
		}
	}
}
