package imported

import (
	"context"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/history/jepsen"
)

// judgeToTheEnd allows for a torn last line. If the file ends in a value that may
// be cut short, a violation counts only if the other lines show it.
func judgeToTheEnd(ctx context.Context, h *jepsen.History, o Options) (Result, error) {
	result, err := judge(ctx, h, o)
	findings := result.Report.Findings
	if h.Unsure == nil || err == nil && (len(findings) == 0 || !mayBeCut(h, result.Model, o.Initial)) {
		if err == nil && h.Torn > 0 {
			result.Report.Notes = append(result.Report.Notes, fmt.Sprintf("the last line, %d, is torn and was left out", h.Torn))
		}
		return result, err
	}
	h.DropUnsure()
	var notes []string
	if o.Model == "" && result.Model == "counter" {
		// The last line may be the only read, which is what tells a counter from a set.
		o.Model, notes = result.Model, []string{inferredNote(result.Model)}
	}
	result, err = judge(ctx, h, o)
	if err != nil {
		return result, err
	}
	result.Report.Notes = append(result.Report.Notes, notes...)
	if len(findings) > 0 {
		doubt(result.Report, "only the last line shows a violation, and its value may be cut short")
	}
	result.Report.Notes = append(result.Report.Notes,
		fmt.Sprintf("the last line, %d, may be torn and was left out: if it is whole, end it with a line break", h.Torn))
	return result, nil
}

// mayBeCut reports whether a longer value could be right where the last one is
// wrong. A register can return only what it started with or was given.
func mayBeCut(h *jepsen.History, model, initial string) bool {
	last := h.Text(h.Unsure.Out)
	extends := func(text string) bool { return len(text) > len(last) && strings.HasPrefix(text, last) }
	if model != "register" && model != "cas-register" || extends(initial) {
		return true
	}
	for op := range h.Ops() {
		given := op.In
		if pair, _ := h.Vector(given); len(pair) == 2 {
			given = pair[1]
		}
		if extends(h.Text(given)) || extends(h.Text(op.Out)) {
			return true
		}
	}
	return false
}
