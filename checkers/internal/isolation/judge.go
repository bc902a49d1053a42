package isolation

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/text"
)

// Property is the name of what this package judges.
const Property = "isolation"

// Source tells what a history's numbers stand for. It is asked only about witnesses.
type Source interface {
	// Key returns a phrase such as "key 3".
	Key(key int32) string
	Value(v Value) string
	// Txn describes a transaction, by its number from 0. It leaves Name and Text empty.
	Txn(txn int32) checkers.WitnessOp
}

// Judge reports whether a history satisfies a level, and the strongest levels that
// it does satisfy. A pass needs at least the given number of reads that saw
// another transaction's write. The only error is a *WrittenTwiceError.
func Judge(ctx context.Context, h *History, level Level, fewestReads int, source Source) (checkers.Report, error) {
	a, err := analyze(ctx, h, level)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return undecided("the check ran out of time"), nil
	case errors.Is(err, context.Canceled):
		return undecided("the check was interrupted"), nil
	case err != nil:
		return checkers.Report{}, err
	}
	findings := explainer{a, level, source}.findings()
	doubt := a.doubt(level, fewestReads)
	if len(findings) == 0 && doubt != "" {
		report := undecided(doubt)
		report.Notes = a.limits()
		return report, nil
	}
	property := checkers.Property{Name: Property, Status: checkers.Held, Detail: fmt.Sprintf(
		"no anomaly that %s forbids in %s, with %s of another's write",
		level.name, text.Plural(a.committed(), "committed transaction"), text.Plural(a.informative, "read"))}
	summary := "the history satisfies " + level.name
	if len(findings) > 0 {
		summary = "the history breaks " + level.name
		property.Status, property.Detail = checkers.Broken, summary
	}
	if doubt == "" {
		summary += a.strongest(level)
	}
	return checkers.Report{Properties: []checkers.Property{property}, Findings: findings, Notes: append([]string{summary}, a.limits()...)}, nil
}

func undecided(reason string) checkers.Report {
	return checkers.Report{Properties: []checkers.Property{{Name: Property, Status: checkers.Undecided, Detail: reason}}}
}

// strongest ends the sentence about the level that was asked for. It names the
// levels that hold and that no other such level implies.
func (a *analysis) strongest(asked Level) string {
	held := slices.DeleteFunc(slices.Clone(levels), func(l Level) bool { return !a.satisfies(l) })
	var names []string
	for _, l := range held {
		if !slices.ContainsFunc(held, func(other Level) bool { return other != l && other.implies(l) }) {
			names = append(names, l.name)
		}
	}
	switch {
	case len(names) == 0 && a.model == Registers:
		return ", and every other level that registers can show"
	case len(names) == 0:
		return ", and every other level"
	case names[0] == asked.name && asked == levels[0]:
		return ", the strongest level"
	case slices.Equal(names, []string{asked.name}):
		return ", and no stronger level"
	case len(names) == 1:
		return "; the strongest level that it satisfies is " + names[0]
	}
	return "; the strongest levels that it satisfies are " + text.List(names)
}

func (a *analysis) committed() (n int) {
	for _, t := range a.txns {
		if t.ok() {
			n++
		}
	}
	return n
}

// doubt says why finding no anomaly would not amount to a pass.
func (a *analysis) doubt(l Level, fewestReads int) string {
	switch {
	case a.committed() == 0:
		return "no transaction committed"
	case a.informative == 0:
		return "no read saw another transaction's write"
	case a.informative < fewestReads:
		return fmt.Sprintf("%s saw another transaction's write, and a pass needs %d", text.Plural(a.informative, "read"), fewestReads)
	case !a.canBreak(l):
		return l.name + " restricts only the order of writes, which registers do not show"
	}
	return ""
}

// limits says what could not be inferred.
func (a *analysis) limits() []string {
	if a.model == Lists {
		return nil
	}
	notes := []string{"registers do not show the order of their writes, so an anomaly that depends on that order can go unseen; list-append shows it"}
	if a.unexplained > 0 {
		notes = append(notes, "nothing is inferred from "+text.Plural(a.unexplained, "read")+" of a value that no transaction in the history wrote")
	}
	return notes
}
