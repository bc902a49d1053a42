package linearizability

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/text"

	"github.com/anishathalye/porcupine"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

const (
	// drawnOps bounds the operations drawn beside the witness, and so the search.
	drawnOps = 24
	// drawTime bounds the search, which draws what it has found by then.
	drawTime = 2 * time.Second
	// drawnText bounds the characters of a label.
	drawnText = 80
)

// Visualize returns Porcupine's interactive page for the operations around a
// finding of Registers. The page is self-contained and under 200 kB.
func Visualize(h *history.History, f checkers.Finding) ([]byte, error) {
	if f.Property != Property || len(f.Witness) == 0 {
		return nil, errors.New("only a linearizability finding with a witness can be drawn")
	}
	registers, err := registersOf(h)
	if err != nil {
		return nil, err
	}
	key := slices.IndexFunc(registers, func(r Register) bool { return r.Key == f.Witness[0].Key })
	if key < 0 {
		return nil, fmt.Errorf("the history has no register %q", f.Witness[0].Key)
	}
	r, log := registers[key], logOf(h)
	ops := window(r.Ops, f.Evidence)
	if len(ops) == 0 {
		return nil, errors.New("the finding is not about this history")
	}

	var (
		list []porcupine.Operation
		rows []int
		last int32
	)
	for _, op := range ops {
		last = max(last, op.Call)
		if op.Return != Never {
			last = max(last, op.Return)
		}
	}
	for _, op := range ops {
		process := log(op.Call).Process
		if !slices.Contains(rows, process) {
			rows = append(rows, process)
		}
		list = append(list, porcupine.Operation{
			ClientId: slices.Index(rows, process), Input: op,
			Call: int64(op.Call), Return: int64(min(op.Return, last+1)),
		})
	}
	model := porcupine.Model{
		Init: func() any { return opening(r.Ops, ops) },
		Step: func(state, input, _ any) (bool, any) {
			if op := input.(RegisterOp); op.F == Write || op.saw() == state.(int32) {
				return true, op.Value
			}
			return input.(RegisterOp).Return == Never, state
		},
		DescribeOperation: func(input, _ any) string {
			op := input.(RegisterOp)
			text := log(op.Call).Who() + ": " + r.text(op)
			if op.Return == Never {
				text += " (unknown)"
			}
			return inert(text)
		},
		DescribeState: func(state any) string { return inert(r.Name(state.(int32))) },
	}
	_, info := porcupine.CheckOperationsVerbose(model, list, drawTime)
	var page bytes.Buffer
	if err := porcupine.Visualize(model, info, &page); err != nil {
		return nil, fmt.Errorf("draw the operations: %w", err)
	}
	return page.Bytes(), nil
}

// window picks the witness and the completed operations nearest to its end. It
// leaves out those that saw a value whose write is not drawn, since they would
// look like violations of their own.
func window(all []RegisterOp, evidence []int) []RegisterOp {
	var ops, near []RegisterOp
	for _, op := range all {
		switch {
		case op.Failed:
		case slices.Contains(evidence, int(op.Call)):
			ops = append(ops, op)
		case op.Return != Never:
			near = append(near, op)
		}
	}
	if len(ops) == 0 {
		return nil
	}
	ops = ops[max(0, len(ops)-drawnOps):]
	from, to := ops[0].Call, ops[len(ops)-1].Call
	near = slices.DeleteFunc(near, func(op RegisterOp) bool { return op.Call < from || op.Call > to })
	for _, op := range near[max(0, len(near)-drawnOps):] {
		if op.F == Write || written(ops, op.saw()) {
			ops = append(ops, op)
		}
	}
	slices.SortFunc(ops, func(a, b RegisterOp) int { return cmp.Compare(a.Call, b.Call) })
	return ops
}

// opening is the value that the window starts with: one that it needs, and that
// an operation outside it wrote.
func opening(all, window []RegisterOp) int32 {
	for _, op := range window {
		if op.F != Write && !written(window, op.saw()) && (op.saw() == 0 || written(all, op.saw())) {
			return op.saw()
		}
	}
	return 0
}

func written(ops []RegisterOp, value int32) bool {
	return slices.ContainsFunc(ops, func(op RegisterOp) bool { return op.writes() && op.Value == value })
}

// Porcupine shows one label both as text and as HTML, so entities would show as
// such in the first. Look-alikes are harmless and readable in both.
var lookAlikes = strings.NewReplacer("->", "→", "<", "‹", ">", "›", "&", "＆", `"`, "”", "'", "’")

func inert(s string) string {
	return lookAlikes.Replace(text.Shorten(s, drawnText))
}
