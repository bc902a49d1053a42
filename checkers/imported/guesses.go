package imported

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/text"
)

// weighGuesses names the flag for each guess that a verdict rests on, and takes
// back a pass that another guess would not give.
func (f *file) weighGuesses(ctx context.Context, r *checkers.Report, b linearizability.Budget) {
	note := func(s string) { r.Notes = append(r.Notes, s) }
	if f.options.Model == "" {
		note(inferredNote(f.model.name))
		f.askRival(ctx, *r, b)
	}
	if f.options.Keys == "" && f.independent {
		note("values were taken to be [key value] pairs; --keys single takes each as one value")
	}
	if len(r.Findings) == 0 {
		return
	}
	switch name := f.model.name; {
	case (name == "register" || name == "cas-register") && !f.hasInitial:
		r.Notes = append(r.Notes, f.suggestInitial(ctx, b)...)
	case f.model.takes&takesConsistency != 0 && f.options.Consistency == "":
		note("transactions were held to strict-serializable; --consistency names a weaker level")
	case slices.ContainsFunc(r.Findings, func(found checkers.Finding) bool { return found.Kind == "negative-value" }):
		note("accounts were taken to allow no overdraft; --negative-balances allows it")
	case name == "counter" && (f.Format == jepsen.Text || f.Format == jepsen.Log):
		note("this format does not mark final reads, so every read was judged; for Maelstrom's counters, check history.edn")
	}
}

func inferredNote(model string) string {
	return "the model was inferred to be " + model + "; --model names another"
}

// rivals are the models that fit the same operations, and differ in what they allow.
var rivals = map[string]string{"set": "set-full", "set-full": "set"}

// askRival lets an inferred model pass only what its rival passes too.
func (f *file) askRival(ctx context.Context, r checkers.Report, b linearizability.Budget) {
	rival, err := modelNamed(rivals[f.model.name])
	if err != nil || !held(r) {
		return
	}
	var why string
	switch other, err := rival.judge(ctx, f, b); {
	case err != nil:
		why = err.Error()
	case held(other):
		return
	case len(other.Findings) > 0:
		why = other.Findings[0].Summary
	default:
		why = other.Properties[0].Detail
	}
	doubt(r, fmt.Sprintf("the history passes with --model %s, but not with --model %s: %s", f.model.name, rival.name, why))
}

func held(r checkers.Report) bool { return r.Properties[0].Status == checkers.Held }

// suggestInitial returns a note if a violation may come of registers that did not start as nil.
func (f *file) suggestInitial(ctx context.Context, b linearizability.Budget) []string {
	const assumed = "the registers were taken to start as nil; "
	starts := f.likelyStarts()
	if len(starts) == 0 {
		return nil
	}
	for _, start := range starts {
		other := *f
		other.initial = start
		if r, err := judgeRegisters(ctx, &other, b); err == nil && len(r.Findings) == 0 && ctx.Err() == nil {
			outcome := "no violation is found"
			if held(r) {
				outcome = "the history passes"
			}
			word := f.Brief(start)
			// ShellWord would take a negative number for a path.
			if !strings.HasPrefix(word, "-") {
				word = text.ShellWord(word)
			}
			return []string{fmt.Sprintf("%swith --initial %s %s", assumed, word, outcome)}
		}
	}
	return []string{assumed + "--initial sets another value"}
}

// likelyStarts returns the first few values that were seen in a register before
// anyone had tried to write them, and before any write to it had succeeded.
func (f *file) likelyStarts() []jepsen.Value {
	// Each costs another check of the whole history.
	const most = 3
	type register struct {
		// changed is the position at which a write first succeeded, or 0.
		changed int32
		tried   map[jepsen.Value]bool
	}
	var (
		registers []register
		starts    []jepsen.Value
	)
	// The operations have been judged, so none of them is bad.
	_ = f.each(func(op operation) error {
		r := at(&registers, op.key)
		if op.failed() || r.changed > 0 && r.changed < op.Call.Position {
			return nil
		}
		seen, written := jepsen.Nil, op.value
		if pair, _ := f.Vector(op.value); op.f == "cas" {
			seen, written = pair[0], pair[1]
		} else if op.reads() {
			seen = op.value
		}
		if seen != jepsen.Nil && !r.tried[seen] && len(starts) < most && !slices.Contains(starts, seen) {
			starts = append(starts, seen)
		}
		if op.reads() {
			return nil
		}
		if r.tried == nil {
			r.tried = map[jepsen.Value]bool{}
		}
		r.tried[written] = true
		if op.ok() && (r.changed == 0 || op.Return.Position < r.changed) {
			r.changed = op.Return.Position
		}
		return nil
	})
	return starts
}
