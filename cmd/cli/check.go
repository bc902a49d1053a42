package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/imported"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/history/runlog"
	"github.com/sunder-harness/sunder/internal/ownfile"
	"github.com/sunder-harness/sunder/results"
)

// programSize is about the memory that sunder takes before it reads anything.
const programSize = 32 << 20

func (s *session) checkCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "check",
		Usage:     "judge run folders again, or Jepsen's histories; - is standard input",
		ArgsUsage: "PATH...",
		Description: `sunder check sunder-runs/20260101-120000-etcd-ab12
sunder check --model cas-register store/latest
sunder check --model list-append --consistency snapshot-isolation history.edn
zcat jepsen.log.gz | sunder check - --report history.html`,
		Flags: []urfave.Flag{
			&urfave.StringFlag{Name: "model", Usage: "the `MODEL` of a Jepsen history: " + strings.Join(imported.Models(), ", "), DefaultText: "inferred"},
			&urfave.StringFlag{Name: "consistency", Usage: "the isolation `LEVEL` that transactions are held to, such as snapshot-isolation", DefaultText: "a run's own, else strict-serializable"},
			&urfave.StringFlag{Name: "keys", Usage: "the `KEYS`: independent if values are [key value] pairs, or single", DefaultText: "inferred"},
			&urfave.StringFlag{Name: "initial", Usage: "the `VALUE` that registers start with", DefaultText: "the model's"},
			&urfave.Int64Flag{Name: "total", Usage: "the `SUM` of a bank's balances", DefaultText: "what most reads give"},
			&urfave.BoolFlag{Name: "negative-balances", Usage: "let a bank's accounts be overdrawn"},
			&urfave.StringFlag{Name: "timeout", Usage: "give up on a history as inconclusive after this `DURATION`", DefaultText: linearizability.Budget{}.OrDefault().Time.String()},
			&urfave.Int64Flag{Name: "memory", Usage: "give up on a history as inconclusive past this many `MB`", DefaultText: "see docs/checking.md"},
			&urfave.StringFlag{Name: "report", Usage: "write the history's page to `FILE`"},
			&urfave.BoolFlag{Name: "json", Usage: "print result.json, one line for each history"},
		},
		Action: s.check,
	}
}

func (s *session) check(c *urfave.Context) error {
	timeout, err := duration(c, "timeout")
	o := imported.Options{
		Model: c.String("model"), Keys: c.String("keys"), Initial: c.String("initial"), Draw: c.IsSet("report"),
		Budget:      linearizability.Budget{Time: timeout.Std(), Memory: c.Int64("memory") << 20},
		Consistency: c.String("consistency"), NegativeBalances: c.Bool("negative-balances"),
	}
	if c.IsSet("total") {
		o.Total = new(c.Int64("total"))
	}
	if err := cmp.Or(err, arguments(c, 1, -1), positive(c, "memory"), o.Validate(), ownfile.Page.MayReplace(c.String("report"))); err != nil {
		return err
	}
	paths, err := expand(c.Args().Slice())
	if err != nil {
		return err
	}
	if o.Draw && len(paths) > 1 {
		return errors.New("--report draws one history, and there are several")
	}
	if c.IsSet("memory") && !o.Draw {
		// The budget counts what is in use. Unless it is told, Go lets as much again pile up as garbage.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(max(o.Budget.Memory-programSize, programSize)))
	}
	var (
		all []results.Result
		bad []error
	)
	for _, path := range paths {
		r, h, err := s.judge(c.Context, path, o)
		if err != nil {
			bad = append(bad, fmt.Errorf("%s: %w", path, err))
			continue
		}
		var footer []string
		if o.Draw && h != nil {
			if err := results.WriteReport(c.String("report"), h, r); err != nil {
				return failed{err}
			}
			footer = append(footer, "report: "+c.String("report"))
		}
		s.show(r, c.Bool("json"), footer...)
		all = append(all, r)
	}
	worst := worstOf(all)
	// A file that cannot be read must not hide a violation in another.
	if len(bad) > 0 && errors.Is(worst, verdict(checkers.Violation)) {
		s.say("sunder: " + errors.Join(bad...).Error())
		return worst
	}
	return cmp.Or(errors.Join(bad...), worst)
}

// judge checks a run folder, a file or standard input. The history is nil for a
// Jepsen file that is not to be drawn, and for a run that was not read to its end.
func (s *session) judge(ctx context.Context, path string, o imported.Options) (results.Result, *history.History, error) {
	if o.Budget.Time > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, o.Budget.Time)
		defer cancel()
	}
	input, name := s.stdin, path
	info, err := os.Stat(path)
	isRun := err == nil && info.IsDir()
	if isRun {
		name = filepath.Join(path, runlog.File)
	}
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return results.Result{}, nil, errors.Unwrap(err)
		}
		defer func() { _ = file.Close() }()
		input = file
	}
	if isRun {
		return s.judgeRun(ctx, path, input, o)
	}
	r, h, err := judgeImported(ctx, path, input, o)
	if run, ok := errors.AsType[*runlog.NotJepsenError](err); ok {
		return s.judgeRun(ctx, path, run.Text, o)
	}
	return r, h, err
}

func judgeImported(ctx context.Context, path string, input io.Reader, o imported.Options) (results.Result, *history.History, error) {
	const system = "jepsen"
	checked, err := imported.Check(ctx, input, o)
	if err != nil {
		return results.Result{}, nil, err
	}
	r := results.Summarize(path, cmp.Or(checked.History, &history.History{}), checkers.Combine(system, checked.Report))
	r.System, r.Ops = system, results.Ops{OK: checked.OK, Fail: checked.Fail, Unknown: checked.Unknown}
	return r, checked.History, nil
}
