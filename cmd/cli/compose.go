package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/compose"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

func (s *session) composeCommands() []*urfave.Command {
	flags := slices.DeleteFunc(clusterFlags(), func(f urfave.Flag) bool { return f.Names()[0] == "json" })
	return []*urfave.Command{{
		Name:      "compose",
		Usage:     "write a folder in which docker compose runs a plan, with a text for a bug report",
		ArgsUsage: "RUN|SCENARIO",
		Description: `The folder needs neither sunder nor Go. In it, docker compose up --exit-code-from controller
exits with the verdict. Only --repeat starts clusters here.

sunder compose sunder-runs/20260101-120000-etcd-ab12 --to repro
sunder compose consul-stuck-leaving --to repro --repeat 10 --parallel 5
sunder compose my-scenario.yaml --to repro --binary ./bin/etcd`,
		Flags: append([]urfave.Flag{
			&urfave.StringFlag{Name: "to", Usage: "the `FOLDER` to write, which must be new or empty"},
			&urfave.BoolFlag{Name: "pin", Usage: "aim each step at the nodes that it hit in the run, and not at whichever has the role"},
			&urfave.StringFlag{Name: "version", Usage: "the server's `VERSION`", DefaultText: "the plan's"},
			&urfave.StringSliceFlag{Name: "set", Usage: "change a setting, as `KEY=VALUE`"},
			&urfave.StringFlag{Name: "driver-image", Usage: "the `IMAGE` in which the driver of a YAML system runs", DefaultText: "the file's"},
			&urfave.IntFlag{Name: "repeat", Usage: "first run the plan `N` times, for the rate in the bug report", DefaultText: "none"},
			&urfave.IntFlag{Name: "parallel", Usage: "run `N` clusters at once", Value: 1},
		}, flags...),
		Action: s.compose,
	}, {
		Name:        compose.ControllerCommand,
		Hidden:      true,
		Usage:       "be the controller in a folder that sunder compose wrote",
		Description: "The folder's Compose file starts this:\n\nsunder " + compose.ControllerCommand + " --keep",
		Flags:       []urfave.Flag{&urfave.BoolFlag{Name: "keep", Usage: "leave the cluster running"}},
		Action:      s.composeController,
	}}
}

func (s *session) compose(c *urfave.Context) error {
	if err := cmp.Or(arguments(c, 1, 1), positive(c, "repeat", "parallel")); err != nil {
		return err
	}
	dir := c.String("to")
	if dir == "" {
		return errors.New("name the folder to write with --to")
	}
	o, err := s.optionsWithoutRuntime(c)
	if err != nil {
		return err
	}
	o.Progress = s.progress("")
	sc, saved, err := s.planToExport(c, &o)
	if err != nil {
		return err
	}
	if err := override(c, sc); err != nil {
		return err
	}
	export, err := compose.New(dir, sc, o, c.String("driver-image"))
	if err != nil {
		return err
	}
	if err := export.CheckPoints(c.Context); err != nil {
		return err
	}
	var seen compose.Evidence
	if saved != nil && export.Matches(saved.Scenario, saved.History.Header) {
		seen.History, seen.Findings = saved.History, leading(s.findings(c, saved, o))
	} else if saved != nil {
		s.say("the bug report leaves the run out, since it had another version or other settings")
	}
	if c.IsSet("repeat") {
		if err := s.measure(c, *export.Scenario, &seen); err != nil {
			return err
		}
	}
	if err := export.Write(c.Context, seen); err != nil {
		return failed{fmt.Errorf("export to %s: %w", dir, err)}
	}
	s.caveats(export, seen)
	s.print(indented("", fmt.Sprintf("wrote %s\n  bug report: %s\n  to run it:  cd %s && docker compose up --exit-code-from controller",
		dir, filepath.Join(dir, "bug-report.md"), text.ShellWord(dir))))
	return nil
}

// planToExport reads a run folder, or else whatever run would take. For a bare
// system it has the options generate the steps.
func (s *session) planToExport(c *urfave.Context, o *harness.Options) (*plan.Scenario, *replay.Run, error) {
	word := c.Args().First()
	info, statErr := os.Stat(word)
	_, notRun := results.Open(word)
	if notRun == nil {
		saved, err := s.readRun(c)
		if err != nil {
			return nil, nil, err
		}
		sc := *saved.Scenario
		if c.Bool("pin") {
			pinned, _ := saved.Pinned()
			sc = *pinned
		}
		return &sc, saved, nil
	}
	sc, isSystem, err := s.target(word)
	switch {
	case err != nil && statErr == nil && info.IsDir():
		return nil, nil, notRun
	case err != nil:
		return nil, nil, err
	case c.Bool("pin"):
		return nil, nil, errors.New("--pin needs a run folder, which records the nodes that each step hit")
	case isSystem:
		o.Faults = []plan.Word{plan.Default}
	}
	return sc, nil, nil
}

// measure runs the plan as often as the flags say. Where no run has shown a
// finding yet, the first that does becomes the one to tell of.
func (s *session) measure(c *urfave.Context, sc plan.Scenario, seen *compose.Evidence) error {
	o, err := s.options(c)
	if err != nil {
		return err
	}
	all, err := s.repeat(c, &sc, o, 0)
	if err != nil {
		return err
	}
	if c.Err() != nil {
		s.say("interrupted: nothing was exported")
		return verdict(checkers.Inconclusive)
	}
	if !slices.ContainsFunc(all, func(r results.Result) bool { return replay.Conclusive(r.Verdict) }) {
		s.say("no run came to a conclusion, so there is no rate to report: nothing was exported")
		return worstOf(all)
	}
	for _, r := range all {
		seen.Trials = append(seen.Trials, r.Judgement)
		if len(seen.Findings) > 0 || !replay.Conclusive(r.Verdict) {
			continue
		}
		seen.History, err = (results.Folder{Dir: r.Dir}).History()
		if err != nil {
			return failed{err}
		}
		seen.Findings = leading(r.Findings)
	}
	return nil
}

// caveats tells what would make the bug report less than it seems.
func (s *session) caveats(export *compose.Export, seen compose.Evidence) {
	for _, line := range export.Caveats() {
		s.say(line)
	}
	switch {
	case len(seen.Findings) == 0 && len(seen.Trials) == 0:
		s.say("the bug report has no finding to tell of: export a failing run, or add --repeat N")
	case len(seen.Findings) == 0:
		s.say("the bug report has no finding to tell of, as no run showed one")
	case len(seen.Trials) == 0:
		s.say("the bug report has no rate: --repeat N measures one")
	}
	if seen.History == nil {
		return
	}
	for _, now := range export.Servers() {
		for _, then := range seen.History.Header.Servers {
			if now.Name == then.Name && now.Version == then.Version && now.Digest != "" && now.Digest != then.Digest {
				s.say(fmt.Sprintf("warning: the exported %s is not the same file as the one that ran", now.Name))
			}
		}
	}
}

func (s *session) composeController(c *urfave.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	o, err := s.optionsWithoutRuntime(c)
	if err != nil {
		return err
	}
	o.Keep, o.Progress = c.Bool("keep"), s.progress("")
	controller, err := compose.Open(c.Context, o)
	if errors.Is(err, compose.ErrFolder) {
		return failed{err}
	}
	if err != nil {
		return err
	}
	r, err := s.runJob(c, controller.Job)
	if err != nil {
		return err
	}
	for _, signature := range controller.Signatures {
		outcome := " did not come back in this run"
		if replay.Shows(r.Judgement, signature) {
			outcome = " came back"
		}
		s.print(indented("  ", signature+outcome))
	}
	if err := controller.Publish(r); err != nil {
		s.say("sunder: copy the report: " + err.Error())
		return verdict(checkers.Worst(r.Verdict, checkers.Error))
	}
	return verdict(r.Verdict)
}
