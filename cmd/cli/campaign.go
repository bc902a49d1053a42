package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const (
	// endlessBudget ends a campaign that has neither a budget nor a number of seeds.
	endlessBudget = 10 * time.Minute
	// listedRounds is how much of an endless campaign --dry-run shows.
	listedRounds = 10
)

func (s *session) campaignCommand() *urfave.Command {
	flags := slices.DeleteFunc(clusterFlags(), func(f urfave.Flag) bool { return f.Names()[0] == "out" })
	return &urfave.Command{
		Name:      "campaign",
		Usage:     "run many varied plans within a budget, and fail on what is new",
		ArgsUsage: "SYSTEM|NAME|FILE",
		Description: `Exits 0 if nothing is new, 1 on a new finding, 2 on bad input, 3 if too few runs came to a conclusion, 4 if the harness failed in one.
Built in: ` + strings.Join(s.campaignNames(), ", ") + `.

sunder campaign etcd --version 3.5.0 --budget 15m --parallel 2
sunder campaign etcd --guided --corpus corpus --budget 1h
sunder campaign nightly --shard 2/3 --seed 7 --known known.yaml --out nightly
sunder campaign track-record --system etcd --seeds 3
sunder campaign my-campaign.yaml --dry-run`,
		Flags: append(flags,
			&urfave.StringFlag{Name: "out", Usage: "the campaign's `FOLDER`; one that holds it already is resumed", DefaultText: "a new one in " + harness.DefaultOut},
			&urfave.StringFlag{Name: "budget", Usage: "stop after `DURATION`", DefaultText: "the file's, or 10m unless --seeds ends it"},
			&urfave.IntFlag{Name: "parallel", Usage: "run `N` clusters at once", DefaultText: "the file's, or 1"},
			&urfave.StringFlag{Name: "shard", Usage: "run only part `I/N`, with I from 1"},
			&urfave.Int64Flag{Name: "seed", Usage: "the `SEED` that decides every run", DefaultText: "today's date"},
			&urfave.IntFlag{Name: "seeds", Usage: "give each combination `N` runs", DefaultText: "the file's, or until the budget is spent"},
			&urfave.StringSliceFlag{Name: "known", Usage: "a `FILE` of signatures that do not fail the campaign"},
			&urfave.IntFlag{Name: "replays", Usage: "repeat `N` times the run that first shows a new signature", Value: 3, DefaultText: "3, or 0 with --guided"},
			&urfave.StringFlag{Name: "max-size", Usage: "delete the oldest passing runs beyond `SIZE`", Value: "1GB"},
			&urfave.StringSliceFlag{Name: "system", Usage: "keep only the runs of these `SYSTEMS`"},
			&urfave.StringSliceFlag{Name: "version", Usage: "the `VERSIONS` to run"},
			&urfave.StringFlag{Name: "upgrade-to", Usage: "roll each cluster to this `VERSION`; --binary VERSION=PATH supplies a build of it"},
			&urfave.StringFlag{Name: "max-outage", Usage: "the longest `DURATION` for which writes may fail despite a quorum"},
			&urfave.StringSliceFlag{Name: "workload", Usage: "the `WORKLOADS` to run in turn; a+b runs two at once", DefaultText: "one or two, drawn for each run"},
			&urfave.StringSliceFlag{Name: "nemesis", Usage: "the `FAULTS` of which each run enables a few", DefaultText: "all"},
			&urfave.StringSliceFlag{Name: "nodes", Usage: "a size to draw from, as `N` or server=3,client=2", DefaultText: "the system's, and up to two more"},
			&urfave.StringSliceFlag{Name: "set", Usage: "a setting for every run, as `KEY=VALUE`"},
			&urfave.StringFlag{Name: "time-limit", Usage: "the `DURATION` of each run's load and faults"},
			&urfave.IntFlag{Name: "rate", Usage: "`N` operations a second for each workload; 0 is flat out", DefaultText: "the system's"},
			&urfave.BoolFlag{Name: "guided", Usage: "steer the random plans by what earlier ones reached"},
			&urfave.StringFlag{Name: "corpus", Usage: "the `FOLDER` in which --guided keeps what it learns", DefaultText: "corpus, in the campaign's folder"},
			&urfave.BoolFlag{Name: "dry-run", Usage: "print the plans, and run nothing"},
		),
		Action: s.campaign,
	}
}

func (s *session) campaign(c *urfave.Context) error {
	if err := cmp.Or(arguments(c, 1, 1), positive(c, "parallel", "seeds")); err != nil {
		return err
	}
	file, dir, err := s.campaignFile(c.Args().First())
	if err != nil {
		return err
	}
	o, err := campaignOptions(c, file)
	if err := cmp.Or(err, overrideEntries(c, file.Runs)); err != nil {
		return err
	}
	base, err := s.options(c)
	if err != nil {
		return err
	}
	matrix, err := campaign.New(file, campaign.Catalog{
		Harness: base, Scenarios: s.scenarioNames(), Only: listed(c, "system"),
		Open: func(name string) (*plan.Scenario, error) { return s.campaignScenario(dir, name) },
	})
	if err != nil {
		return err
	}
	if matrix.Endless() {
		o.Budget = cmp.Or(o.Budget, endlessBudget)
	}
	o.Runner = func(ctx context.Context, run campaign.Case, dir string) results.Result {
		own := base
		own.Out = dir
		return s.runQuietly(ctx, run.Scenario, own)
	}
	o.Ended = func(run campaign.Case, r results.Result) { s.tellRun(run, r, c.Bool("json")) }
	o.Progress = s.searchProgress(o.Budget)
	work, err := matrix.Open(o)
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return s.listCases(matrix, work, file)
	}
	if err := s.checkServers(matrix, work, base); err != nil {
		return err
	}
	s.say(fmt.Sprintf("campaign %s with seed %d in %s, which holds %s so far", matrix.Name, *work.Seed, work.Dir, text.Plural(work.Finished(), "run")))
	summary, err := work.Run(c.Context)
	if summary != nil && !c.Bool("json") {
		s.print(campaignText(summary))
	}
	if err != nil {
		return failed{err}
	}
	return verdict(summary.Verdict)
}

func campaignOptions(c *urfave.Context, file *campaign.File) (campaign.Options, error) {
	o := campaign.Options{Dir: c.String("out"), Parallel: cmp.Or(c.Int("parallel"), file.Parallel, 1), Replays: c.Int("replays"), Known: file.Known}
	if o.Dir == "" {
		o.Dir = filepath.Join(harness.DefaultOut, fmt.Sprintf("%s-campaign-%04x", time.Now().UTC().Format("20060102-150405"), rand.N(1<<16)))
	}
	o.Guided, o.Corpus = c.Bool("guided"), c.String("corpus")
	if o.Guided && c.Bool("dry-run") {
		return o, errors.New("--dry-run cannot list the plans of a guided campaign, since each depends on the runs before it")
	}
	// A guided campaign has run a bug's plan again before it reports it.
	if o.Guided && !c.IsSet("replays") {
		o.Replays = 0
	}
	if c.IsSet("seed") {
		o.Seed = new(c.Int64("seed"))
	}
	if o.Replays < 0 || o.Replays > mostRepeats {
		return o, fmt.Errorf("--replays is from 0 to %d", mostRepeats)
	}
	budget, err := duration(c, "budget")
	if err != nil {
		return o, err
	}
	o.Budget = cmp.Or(budget, file.Budget).Std()
	o.MaxSize, err = campaign.ParseSize(c.String("max-size"))
	if err != nil {
		return o, fmt.Errorf("--max-size: %w", err)
	}
	if c.IsSet("shard") {
		o.Shard, err = campaign.ParseShard(c.String("shard"))
		if err != nil {
			return o, fmt.Errorf("--shard: %w", err)
		}
	}
	for _, name := range c.StringSlice("known") {
		source, err := os.Open(name)
		if err != nil {
			return o, fmt.Errorf("--known: %w", err)
		}
		known, err := campaign.ParseKnown(name, source)
		if err := errors.Join(err, source.Close()); err != nil {
			return o, err
		}
		o.Known = append(o.Known, known...)
	}
	return o, nil
}

// checkServers refuses a bad --binary before it fails run after run, and tells
// once what becomes of a --config.
func (s *session) checkServers(matrix *campaign.Campaign, work *campaign.Session, o harness.Options) error {
	for first, err := range matrix.Cases(*work.Seed, campaign.Shard{}, 1) {
		if err != nil {
			return err
		}
		job, err := harness.Prepare(first.Scenario, o)
		if err == nil {
			for _, line := range new(job.Tailoring().Configuration).Lines() {
				s.say(line)
			}
		}
		return err
	}
	return nil
}

func (s *session) listCases(matrix *campaign.Campaign, work *campaign.Session, file *campaign.File) error {
	var rounds int
	for _, e := range file.Runs {
		rounds = max(rounds, *cmp.Or(e.Seeds, new(listedRounds)))
	}
	for run, err := range matrix.Cases(*work.Seed, work.Shard, rounds) {
		if err != nil {
			return err
		}
		s.print(indented("", fmt.Sprintf("--- # %s, round %d\n%s", run.Cell, run.Round, run.Scenario.Marshal())))
	}
	return nil
}

func (s *session) tellRun(run campaign.Case, r results.Result, asJSON bool) {
	line := fmt.Sprintf("%-12s  %s, round %d", r.Verdict, run.Cell, run.Round)
	switch {
	case run.Try && r.Dir == "":
		return // the status line counts it
	case run.Try && len(r.Findings) > 0:
		line, asJSON = fmt.Sprintf("%-12s  %s, to %s", "lead", run.Cell, run.Why), false
	case run.Why != "":
		line = fmt.Sprintf("%-12s  %s, to %s", r.Verdict, run.Cell, run.Why)
	case run.Replay != "":
		line += " again"
	}
	line += fmt.Sprintf(", %.0f s", r.Duration.Seconds())
	for _, f := range leading(r.Findings) {
		line += "  " + f.ID()
	}
	if len(r.Findings) == 0 && len(r.Reasons) > 0 {
		line += "  " + r.Reasons[0]
	}
	if s.say(line); asJSON {
		s.show(r, true)
	}
}

func campaignText(sum *campaign.Summary) string {
	var b strings.Builder
	b.WriteString(indented("", fmt.Sprintf("%s  %s: %s", strings.ToUpper(string(sum.Verdict)), sum.Title(), sum.Headline())))
	for _, g := range sum.Findings {
		b.WriteString(indented("  ", fmt.Sprintf("%s: %s, %s", g.Standing, g.ID(), g.Seen())))
		b.WriteString(indented("    ", g.Reason))
		if g.Standing == campaign.Fresh {
			lines := slices.Concat([]string{g.Summary}, g.Details(), []string{"report: " + results.Folder{Dir: g.Dirs[0]}.ReportPath()})
			if g.Plan != "" {
				lines = append(lines, "plan: "+g.Plan)
			}
			b.WriteString(indented("    ", strings.Join(lines, "\n")))
		}
	}
	b.WriteString(table("  ", sum.Table()))
	for _, line := range slices.Concat(sum.Reasons, sum.Notes, []string{"index: " + sum.IndexPath()}) {
		b.WriteString(indented("  ", line))
	}
	return b.String()
}
