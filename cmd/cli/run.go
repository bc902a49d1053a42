package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	urfave "github.com/urfave/cli/v2"
	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// mostRepeats bounds the jobs that are prepared before the first starts.
const mostRepeats = 10000

func (s *session) runCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "run",
		Usage:     "run a system under random faults, a built-in scenario, or a scenario or system file",
		ArgsUsage: "TARGET",
		Description: `Exits 0 on a pass, 1 on a violation, 2 on bad input, 3 if inconclusive, 4 on an error.

sunder run etcd
sunder run etcd --version 3.5.0 --nemesis membership,partition --time-limit 2m
sunder run etcd --version 3.5.21 --upgrade-to 3.6.12 --max-outage 15s
sunder run consul-stuck-leaving --repeat 10 --parallel 5
sunder run my-system.yaml --nemesis partition
sunder run my-scenario.yaml --control`,
		Flags: append(clusterFlags(),
			&urfave.StringFlag{Name: "version", Usage: "the server's `VERSION`; beside --binary or --image, what that is"},
			&urfave.StringFlag{Name: "upgrade-to", Usage: "roll the cluster to a `VERSION|IMAGE|BINARY` under load, and back where the system allows it"},
			&urfave.StringFlag{Name: "nodes", Usage: "how many nodes: `N`, or server=3,client=2"},
			&urfave.StringSliceFlag{Name: "set", Usage: "a setting, as `KEY=VALUE`; see sunder list systems"},
			&urfave.StringSliceFlag{Name: "workload", Usage: "the `WORKLOADS` to run at once, or none"},
			&urfave.StringFlag{Name: "consistency", Usage: "the isolation `LEVEL` that transactions are held to, such as snapshot-isolation", DefaultText: "the system's"},
			&urfave.StringSliceFlag{Name: "nemesis", Usage: "the `FAULTS` to draw from, all or none; see sunder list faults"},
			&urfave.StringFlag{Name: "time-limit", Usage: "the `DURATION` of the load and the faults"},
			&urfave.StringFlag{Name: "max-outage", Usage: "the longest `DURATION` for which writes may fail while a quorum is up and connected"},
			&urfave.IntFlag{Name: "concurrency", Usage: "`N` clients for each workload", DefaultText: "two for each node"},
			&urfave.IntFlag{Name: "rate", Usage: "`N` operations a second for each workload; 0 is flat out", DefaultText: "the system's"},
			&urfave.Int64Flag{Name: "seed", Usage: "the `SEED` of the first run; each repeat takes the next", DefaultText: "random"},
			&urfave.IntFlag{Name: "repeat", Usage: "run `N` times, and tell the rate of each finding", Value: 1},
			&urfave.IntFlag{Name: "parallel", Usage: "run `N` clusters at once", Value: 1},
			&urfave.BoolFlag{Name: "control", Usage: "apply the scenario's control, after which it must pass"},
			&urfave.BoolFlag{Name: "fail-fast", Usage: "end a run as soon as a violation is certain"},
			&urfave.BoolFlag{Name: "keep", Usage: "leave the cluster running until sunder clean"},
		),
		Action: s.run,
	}
}

func (s *session) run(c *urfave.Context) error {
	if err := cmp.Or(arguments(c, 1, 1), positive(c, "repeat", "parallel", "concurrency")); err != nil {
		return err
	}
	sc, isSystem, err := s.target(c.Args().First())
	if err != nil {
		return err
	}
	if err := override(c, sc); err != nil {
		return err
	}
	if c.Bool("control") {
		sc, err = sc.Controlled()
		if err != nil {
			return err
		}
	}
	o, err := s.options(c)
	if err != nil {
		return err
	}
	o.Keep, o.FailFast = c.Bool("keep"), c.Bool("fail-fast")
	switch {
	case c.IsSet("nemesis") && len(sc.Steps) > 0:
		return errors.New("--nemesis generates steps, and the scenario has its own")
	case c.IsSet("nemesis"):
		o.Faults = plan.Words(strings.Join(c.StringSlice("nemesis"), ","))
		if o.Faults == nil {
			return errors.New("--nemesis is empty: write none for no faults")
		}
	case isSystem:
		o.Faults = []plan.Word{plan.Default}
	}
	if err := s.upgradeTo(c, sc, &o); err != nil {
		return err
	}
	all, err := s.repeat(c, sc, o, 1)
	if err != nil {
		return err
	}
	return worstOf(all)
}

// repeat runs a scenario as often as the flags say, and adds stride to the seed each time.
func (s *session) repeat(c *urfave.Context, sc *plan.Scenario, o harness.Options, stride int64) ([]results.Result, error) {
	count := c.Int("repeat")
	if count > mostRepeats {
		return nil, fmt.Errorf("--repeat is at most %d", mostRepeats)
	}
	jobs := make([]*harness.Job, count)
	for i := range jobs {
		o.Progress = s.progress("")
		if count > 1 {
			o.Progress = s.progress(fmt.Sprintf("[%d/%d] ", i+1, count))
		}
		job, err := harness.PrepareContext(c.Context, sc, o)
		if err != nil {
			return nil, unlessInterrupted(c.Context, err)
		}
		jobs[i], sc.Seed = job, new(*job.Scenario.Seed+stride)
	}
	if err := jobs[0].CheckPoints(c.Context); err != nil {
		return nil, unlessInterrupted(c.Context, err)
	}

	all := make([]results.Result, count)
	var runs errgroup.Group
	runs.SetLimit(c.Int("parallel"))
	for i, job := range jobs {
		runs.Go(func() (refused error) {
			if i == 0 || c.Err() == nil {
				all[i], refused = s.runJob(c, job)
			}
			return refused
		})
	}
	if err := runs.Wait(); err != nil {
		return nil, err
	}
	if count > 1 && !c.Bool("json") {
		s.print(rates(all))
	}
	return all, nil
}

// runQuietly runs one of many scenarios, and tells only of servers being fetched.
// Whatever goes wrong is in the result.
func (s *session) runQuietly(ctx context.Context, sc *plan.Scenario, o harness.Options) results.Result {
	o.Progress = func(p harness.Progress) {
		if p.Phase == "" {
			s.say(p.News)
		}
	}
	var r results.Result
	job, err := harness.PrepareContext(ctx, sc, o)
	if err == nil {
		r, err = job.Run(ctx)
	}
	if err != nil {
		r.Fail(err.Error())
	}
	return r
}

// runJob returns an error only for bad input that no check could find before the run.
func (s *session) runJob(c *urfave.Context, job *harness.Job) (results.Result, error) {
	r, err := job.Run(c.Context)
	if errors.As(err, new(*harness.PointError)) {
		return r, err
	}
	if err != nil {
		s.say("sunder: " + err.Error())
		s.show(r, c.Bool("json"))
		return r, nil
	}
	footer := append(expectations(job.Scenario, r), "report: "+results.Folder{Dir: r.Dir}.ReportPath())
	s.show(r, c.Bool("json"), footer...)
	return r, nil
}

// expectations says whether a scenario showed what it is known for.
func expectations(sc *plan.Scenario, r results.Result) []string {
	var lines []string
	for _, property := range sc.Expect {
		outcome := "this run did not show that"
		if slices.ContainsFunc(r.Findings, func(f checkers.Finding) bool { return f.Is(string(property)) }) {
			outcome = "it did"
		}
		lines = append(lines, fmt.Sprintf("the scenario is expected to break %s, and %s", property, outcome))
	}
	return lines
}

// worstOf counts a run that never started as inconclusive.
func worstOf(all []results.Result) error {
	verdicts := make([]checkers.Verdict, len(all))
	for i, r := range all {
		verdicts[i] = r.Verdict
	}
	return verdict(checkers.Worst(verdicts...))
}

// rates tells how often each verdict and each fingerprint came up.
func rates(all []results.Result) string {
	all = slices.DeleteFunc(slices.Clone(all), func(r results.Result) bool { return r.Verdict == "" })
	verdicts, signatures := map[string]int{}, map[string]int{}
	for _, r := range all {
		verdicts[string(r.Verdict)]++
		seen := map[string]bool{}
		for _, f := range r.Findings {
			if !seen[f.ID()] {
				seen[f.ID()] = true
				signatures[f.ID()]++
			}
		}
	}
	var rows [][]string
	for _, counts := range []map[string]int{verdicts, signatures} {
		for _, what := range slices.Sorted(maps.Keys(counts)) {
			rows = append(rows, []string{fmt.Sprintf("%d of %d", counts[what], len(all)), what})
		}
	}
	return "\n" + table("", rows)
}
