package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/harness/shrink"
	"github.com/sunder-harness/sunder/internal/atomicfile"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

const shrinkBudget = 10 * time.Minute

func (s *session) shrinkCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "shrink",
		Usage:     "reduce a failing run to a short scenario that fails in the same way",
		ArgsUsage: "RUN",
		Description: `Exits 0 with a scenario that was seen to fail, 2 on bad input, 3 if the finding never came back, 4 on an error.

sunder shrink sunder-runs/20260101-120000-etcd-ab12
sunder shrink sunder-runs/20260101-120000-etcd-ab12 --budget 30m --parallel 2 --to bug.yaml`,
		Flags: append(clusterFlags(),
			&urfave.StringFlag{Name: "to", Usage: "write the scenario to a new `FILE`", DefaultText: "shrunk.yaml in the run's folder"},
			&urfave.StringFlag{Name: "signature", Aliases: []string{"fingerprint"}, Usage: "the `SIGNATURE` or the fingerprint to keep", DefaultText: "the fingerprint of the run's first finding"},
			&urfave.StringFlag{Name: "budget", Usage: "stop after `DURATION`, with the best so far", DefaultText: "10m"},
			&urfave.StringFlag{Name: "version", Usage: "the server's `VERSION`", DefaultText: "the run's"},
			&urfave.StringSliceFlag{Name: "set", Usage: "give a secret setting again, or change one, as `KEY=VALUE`"},
			&urfave.IntFlag{Name: "parallel", Usage: "run `N` clusters at once", Value: 1},
			&urfave.IntFlag{Name: "repeat", Usage: "measure the final scenario's rate over `N` runs", Value: 4},
		),
		Action: s.shrink,
	}
}

func (s *session) shrink(c *urfave.Context) error {
	budget, err := duration(c, "budget")
	if err := cmp.Or(arguments(c, 1, 1), positive(c, "repeat", "parallel"), err); err != nil {
		return err
	}
	saved, o, err := s.openRun(c)
	if err != nil {
		return err
	}
	finding, err := chosenFinding(leading(s.findings(c, saved, o)), c.String("signature"), saved.Dir)
	if err := cmp.Or(err, override(c, saved.Scenario)); err != nil {
		return err
	}
	if _, err := harness.Prepare(saved.Scenario, o); err != nil {
		return err
	}
	job := &shrinking{session: s, saved: saved, finding: finding, goal: cmp.Or(c.String("signature"), finding.ID()), options: o}
	job.file, err = shrunkFile(c.String("to"), saved.Dir)
	if err != nil {
		return err
	}
	trials, err := results.Create(o.Out, "shrink")
	if err != nil {
		return failed{err}
	}
	job.options.Out, job.began = trials.Dir, time.Now()
	s.say(fmt.Sprintf("shrinking %s towards %s", size(saved.Scenario), job.goal))
	outcome, err := shrink.Shrink(c.Context, saved.Scenario, shrink.Options{
		Runner: job, Signature: job.goal, OperatorError: finding.OperatorError != "", Suspects: saved.Suspects(finding), Improved: job.improved,
		Budget: cmp.Or(budget.Std(), shrinkBudget), Parallel: c.Int("parallel"), Repeat: min(c.Int("repeat"), mostRepeats),
	})
	if err != nil {
		return failed{err}
	}
	return job.finish(outcome, c.Bool("json"))
}

// shrunkFile names a file that does not exist yet, since the first improvement
// of this search may be worse than the last of an earlier one.
func shrunkFile(to, runDir string) (string, error) {
	exists := func(path string) bool {
		_, err := os.Lstat(path)
		return err == nil
	}
	if to == "" {
		to = filepath.Join(runDir, "shrunk.yaml")
		for n := 2; exists(to); n++ {
			to = filepath.Join(runDir, fmt.Sprintf("shrunk-%d.yaml", n))
		}
	}
	if folder, err := os.Stat(filepath.Dir(to)); err != nil || !folder.IsDir() {
		return "", fmt.Errorf("--to: there is no folder %s", filepath.Dir(to))
	}
	if exists(to) {
		return "", fmt.Errorf("--to: %s exists: name a new file", to)
	}
	return to, nil
}

func chosenFinding(findings []checkers.Finding, signature, dir string) (checkers.Finding, error) {
	if len(findings) == 0 {
		return checkers.Finding{}, fmt.Errorf("%s has no finding, so there is nothing to shrink towards", dir)
	}
	if i := slices.IndexFunc(findings, func(f checkers.Finding) bool { return signature == "" || f.Is(signature) }); i >= 0 {
		return findings[i], nil
	}
	return nearest.Find("signature", signature, findings, checkers.Finding.ID)
}

// shrinking is one use of the command, and its shrink.Runner.
type shrinking struct {
	*session
	saved   *replay.Run
	finding checkers.Finding
	// goal is the fingerprint or the signature that a trial must show.
	goal    string
	options harness.Options
	file    string
	began   time.Time
}

func (j *shrinking) Check(sc *plan.Scenario) error {
	_, err := harness.Prepare(sc, j.options.Planning())
	return err
}

// Run keeps the folder of a trial only if it has something to show.
func (j *shrinking) Run(ctx context.Context, sc *plan.Scenario) results.Result {
	r := j.runQuietly(ctx, sc, j.options)
	outcome := string(r.Verdict)
	switch {
	case replay.Shows(r.Judgement, j.goal):
		outcome = "the finding came back"
	case len(r.Findings) > 0:
		outcome = "only " + r.Findings[0].ID()
	case r.Verdict == checkers.Error:
		outcome += ": " + r.Reasons[0]
	default:
		_ = os.RemoveAll(r.Dir) // a folder that stays does no harm
	}
	if ctx.Err() == nil {
		j.tell(fmt.Sprintf("tried %s: %s", size(sc), outcome))
	}
	return r
}

func (j *shrinking) tell(news string) {
	j.say(fmt.Sprintf("%6.0f s  %s", time.Since(j.began).Seconds(), news))
}

func (j *shrinking) improved(best shrink.Outcome, change string) error {
	j.tell("simpler: " + change)
	return atomicfile.Write(j.file, j.text(best))
}

// text is the scenario, with what it shows and how often at the top.
func (j *shrinking) text(best shrink.Outcome) []byte {
	sc := *best.Scenario
	shown := best.Proof.Findings[slices.IndexFunc(best.Proof.Findings, func(f checkers.Finding) bool { return f.Is(j.goal) })]
	rate := "Its rate has not been measured"
	if best.Rate.Runs > 0 {
		rate = fmt.Sprintf("It did in %v runs", best.Rate)
	}
	sc.Comment = fmt.Sprintf("%s\nThis shows %s. %s.\nShrunk from the %s of %s.",
		text.Printable(shown.Summary), j.goal, rate, size(j.saved.Scenario), text.Printable(filepath.Base(j.saved.Dir)))
	sc.Name, sc.Expect = "", []plan.Word{plan.Word(shown.Property)}
	if j.goal != shown.Signature {
		sc.Expect[0] = plan.Word(j.goal)
	}
	sc.System = sc.SystemFrom(filepath.Dir(j.file))
	return sc.Marshal()
}

// shrunk is what --json prints.
type shrunk struct {
	Format    int    `json:"format"`
	Signature string `json:"signature"`
	// Fingerprint is empty if any finding with the signature would do.
	Fingerprint string      `json:"fingerprint,omitempty"`
	File        string      `json:"file,omitempty"`
	Dir         string      `json:"dir,omitempty"`
	Before      int         `json:"episodes_before"`
	After       int         `json:"episodes_after"`
	Rate        replay.Rate `json:"rate"`
	Trials      int         `json:"trials"`
	Minimal     bool        `json:"minimal"`
}

func (j *shrinking) finish(best shrink.Outcome, asJSON bool) error {
	out := shrunk{
		Format: results.Format, Signature: j.finding.Signature, Rate: best.Rate, Trials: best.Trials, Minimal: best.Minimal,
		Before: len(plan.Episodes(j.saved.Scenario.Steps)), After: len(plan.Episodes(best.Scenario.Steps)),
	}
	if j.goal == j.finding.Fingerprint {
		out.Fingerprint = j.goal
	}
	ending := checkers.Inconclusive
	report := indented("", fmt.Sprintf("INCONCLUSIVE  %s did not come back in %d trials, so nothing was shrunk", j.goal, best.Trials))
	if best.Proof != nil {
		scenario := j.text(best)
		if err := atomicfile.Write(j.file, scenario); err != nil {
			return failed{err}
		}
		why := "nothing simpler showed it as reliably"
		switch {
		case best.Minimal:
		case best.Errors > 0:
			why = fmt.Sprintf("the harness failed in %d of them, so something simpler may show it", best.Errors)
		default:
			why = "the search was cut short. To go on: sunder shrink " + text.ShellWord(best.Proof.Dir)
		}
		ending, out.File, out.Dir = checkers.Pass, j.file, best.Proof.Dir
		report = indented("", fmt.Sprintf("%s\nfrom %s to %s in %d trials: %s\nreport: %s\nsunder run %s",
			scenario, size(j.saved.Scenario), size(best.Scenario), best.Trials, why, results.Folder{Dir: out.Dir}.ReportPath(), text.ShellWord(j.file)+results.ServerFlags(best.Proof.Servers)))
	} else if best.Errors > 0 && best.Rate.Runs == 0 {
		ending, report = checkers.Error, indented("", "ERROR  no trial could be run to its end: see "+j.options.Out)
	}
	if asJSON {
		line, _ := json.Marshal(out) // plain data cannot fail
		report = string(line) + "\n"
	}
	j.print(report)
	return verdict(ending)
}

func size(sc *plan.Scenario) string {
	if episodes := len(plan.Episodes(sc.Steps)); episodes != 1 {
		return fmt.Sprintf("%d episodes", episodes)
	}
	return "1 episode"
}
