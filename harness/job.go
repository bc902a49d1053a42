package harness

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness/internal/try"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
)

// Run runs the job, judges its history and fills its run folder. When ctx ends
// the faults are undone, and the history so far is judged. An error means that
// the folder could not be written, or is a [*PointError]; the result then still has a verdict.
func (j *Job) Run(ctx context.Context) (results.Result, error) {
	folder, err := results.Create(cmp.Or(j.options.Out, DefaultOut), cmp.Or(j.Scenario.Name, j.system.Name))
	if err != nil {
		return j.unrecorded("", err)
	}
	defer folder.Hold()()
	evidence := folder.Evidence()
	leftovers, err := j.record(ctx, folder, evidence)
	var refused error
	if errors.As(err, new(*PointError)) {
		refused, err = err, nil // the history has it already
	}
	h, loadErr := folder.History()
	if loadErr != nil {
		return j.unrecorded(folder.Dir, errors.Join(cmp.Or(err, loadErr), evidence.Discard()))
	}
	judgement := Judge(context.WithoutCancel(ctx), h, j.options)
	settle := evidence.Discard
	if judgement.Verdict == checkers.Violation {
		settle = evidence.Keep
	}
	// These came too late, or were too grave, to be in the history.
	if late := errors.Join(err, leftovers, settle()); late != nil {
		judgement.Fail(j.redactor.String(late.Error()))
		// What ended the run stays first, since it may be their cause.
		if end := h.End(); end != nil && end.Error != "" {
			judgement.Reasons[0], judgement.Reasons[1] = judgement.Reasons[1], judgement.Reasons[0]
		}
	}
	result := results.Summarize(folder.Dir, h, judgement)
	// The folder of a try that found nothing is thrown away, so no page is drawn for it.
	if try.From(ctx) != nil && result.Verdict == checkers.Inconclusive {
		return result, refused
	}
	if err := folder.Save(h, result); err != nil {
		result.Verdict = checkers.Worst(result.Verdict, checkers.Error)
		return result, err
	}
	return result, refused
}

func (j *Job) unrecorded(dir string, err error) (results.Result, error) {
	judgement := checkers.Combine(j.system.Name)
	judgement.Verdict, judgement.Reasons = checkers.Error, []string{err.Error()}
	return results.Summarize(dir, &history.History{Header: j.header("", nil)}, judgement), err
}

// record runs the cluster into the folder. Its first error is what teardown
// could not remove, and its second a failure to write.
func (j *Job) record(ctx context.Context, folder results.Folder, evidence *results.Evidence) (leftovers, err error) {
	kept, err := j.keepSystem(folder)
	if err != nil {
		return nil, err
	}
	saved := kept.Marshal()
	if err := folder.WriteScenario(saved); err != nil {
		return nil, err
	}
	logFile, err := folder.CreateControllerLog()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, logFile.Close()) }()
	historyFile, err := folder.CreateHistory()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, historyFile.Close()) }()

	// The run executes the file that it saved, so that file is known to say it all.
	scenario, err := plan.Parse("scenario.yaml", strings.NewReader(string(saved)), j.options.Kinds())
	if err != nil {
		return nil, fmt.Errorf("read back the saved scenario: %w", err)
	}
	r := &run{
		Job: j, scenario: scenario, folder: folder, evidence: evidence,
		file: historyFile, logger: newLogger(j.redactor.Writer(logFile), j.options.Verbose),
	}
	asRead := scenario.Marshal()
	leftovers, err = r.execute(ctx)
	// A step that left its point open has written in the one that it drew.
	if asRun := scenario.Marshal(); !bytes.Equal(asRun, asRead) {
		err = errors.Join(err, folder.WriteScenario(asRun))
	}
	return leftovers, err
}

func newLogger(file, verbose io.Writer) *zap.Logger {
	config := zap.NewProductionEncoderConfig()
	config.EncodeTime, config.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	cores := []zapcore.Core{zapcore.NewCore(zapcore.NewJSONEncoder(config), zapcore.Lock(zapcore.AddSync(file)), zap.DebugLevel)}
	if verbose != nil {
		cores = append(cores, zapcore.NewCore(zapcore.NewConsoleEncoder(config), zapcore.Lock(zapcore.AddSync(verbose)), zap.DebugLevel))
	}
	return zap.New(zapcore.NewTee(cores...))
}
