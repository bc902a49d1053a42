package cli

import (
	"cmp"
	"fmt"
	"slices"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results"
)

func (s *session) replayCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "replay",
		Usage:     "run a saved plan again, with the same seed, and tell how often its findings come back",
		ArgsUsage: "RUN",
		Description: `Exits as run does.

sunder replay sunder-runs/20260101-120000-etcd-ab12
sunder replay sunder-runs/20260101-120000-etcd-ab12 --repeat 10 --parallel 2
sunder replay sunder-runs/20260101-120000-etcd-ab12 --pin --version 3.7.4`,
		Flags: append(clusterFlags(),
			&urfave.BoolFlag{Name: "pin", Usage: "aim each step at the nodes that it hit before, and not at whichever has the role"},
			&urfave.StringFlag{Name: "version", Usage: "the server's `VERSION`", DefaultText: "the run's"},
			&urfave.StringSliceFlag{Name: "set", Usage: "change a setting, as `KEY=VALUE`"},
			&urfave.IntFlag{Name: "repeat", Usage: "run `N` times", Value: 1},
			&urfave.IntFlag{Name: "parallel", Usage: "run `N` clusters at once", Value: 1},
			&urfave.BoolFlag{Name: "fail-fast", Usage: "end a run as soon as a violation is certain"},
			&urfave.BoolFlag{Name: "keep", Usage: "leave the cluster running until sunder clean"},
		),
		Action: s.replay,
	}
}

func (s *session) replay(c *urfave.Context) error {
	if err := cmp.Or(arguments(c, 1, 1), positive(c, "repeat", "parallel")); err != nil {
		return err
	}
	saved, o, err := s.openRun(c)
	if err != nil {
		return err
	}
	sc := saved.Scenario
	if c.Bool("pin") {
		var pinned int
		sc, pinned = saved.Pinned()
		s.say(fmt.Sprintf("pinned %d of %d steps", pinned, len(sc.Steps)))
	}
	if err := override(c, sc); err != nil {
		return err
	}
	o.Keep, o.FailFast = c.Bool("keep"), c.Bool("fail-fast")
	all, err := s.repeat(c, sc, o, 0)
	if err != nil {
		return err
	}
	if !c.Bool("json") {
		var rows [][]string
		for _, f := range leading(s.findings(c, saved, o)) {
			var rate replay.Rate
			for _, r := range all {
				rate.Count(r.Judgement, f.ID())
			}
			rows = append(rows, []string{fmt.Sprintf("%s came back in %v conclusive runs", f.ID(), rate)})
		}
		s.print(table("", rows))
	}
	return worstOf(all)
}

// readRun reads the run that a command names, if its flags are enough to run it again.
func (s *session) readRun(c *urfave.Context) (*replay.Run, error) {
	saved, err := replay.Open(c.Args().First(), s.OwnFaults...)
	if err == nil {
		err = checkTrust(saved)
	}
	if err != nil {
		return nil, err
	}
	// A run folder may come from anyone, so it is never left to name a program to execute.
	h := saved.History.Header
	if flags := results.ServerFlags(h.Servers); flags != "" && !c.IsSet("binary") && !c.IsSet("image") && !c.IsSet("version") {
		return nil, fmt.Errorf("the run was made with%s: give that again, or a --version to run in its place", flags)
	}
	if err := checkLaterBinaries(c, h.Servers); err != nil {
		return nil, err
	}
	// Nor to pick a file of this machine, whose content would go into the new run's folder.
	if !c.IsSet("config") && (harness.Options{Systems: s.Systems}).ConfigChanged(saved.Scenario, h) {
		return nil, fmt.Errorf("%s is not the configuration that the run had: to use it all the same, name it with --config", text.Printable(saved.Scenario.ConfigPath()))
	}
	return saved, nil
}

// openRun reads the run that a command names, and the options to run it with.
func (s *session) openRun(c *urfave.Context) (*replay.Run, harness.Options, error) {
	saved, err := s.readRun(c)
	if err != nil {
		return nil, harness.Options{}, err
	}
	h := saved.History.Header
	if !c.IsSet("runtime") && !c.IsSet("image") && !onHosts(c) {
		if _, err := s.runtime(c.Context, h.Runtime, false); err == nil {
			_ = c.Set("runtime", h.Runtime) // the flag exists
		}
	}
	o, err := s.options(c)
	return saved, o, err
}

// findings judges a run again only if its controller died before it could.
func (s *session) findings(c *urfave.Context, saved *replay.Run, o harness.Options) []checkers.Finding {
	if r, err := (results.Folder{Dir: saved.Dir}).Result(); err == nil {
		return r.Findings
	}
	return harness.Judge(c.Context, saved.History, o).Findings
}

// leading keeps one finding of each fingerprint, and none that is another's symptom.
func leading(findings []checkers.Finding) []checkers.Finding {
	var kept []checkers.Finding
	for _, f := range findings {
		if f.FollowsFrom == "" && !slices.ContainsFunc(kept, func(k checkers.Finding) bool { return k.ID() == f.ID() }) {
			kept = append(kept, f)
		}
	}
	return kept
}
