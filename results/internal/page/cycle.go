package page

import (
	"fmt"
	"math"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

const (
	// maxDrawn is how many transactions fit in a drawing. A longer cycle has only its sentences.
	maxDrawn = 8
	// cycleRadius and clearance, the room that an arrow leaves around a transaction, are in pixels.
	cycleRadius, clearance = 70, 21
)

// cycleDrawing has a cycle of transactions clockwise around the origin, from the left.
type cycleDrawing []cycleStep

// cycleStep is a transaction, and the arrow from it to the next.
type cycleStep struct {
	checkers.Dependency
	Node, Label cyclePoint
	// Arrow is an SVG path.
	Arrow string
}

type cyclePoint struct{ X, Y int }

func drawCycle(cycle []checkers.Dependency) cycleDrawing {
	if len(cycle) > maxDrawn {
		return nil
	}
	at := func(angle, radiusX, radiusY float64) cyclePoint {
		return cyclePoint{int(math.Round(-radiusX * math.Cos(angle))), int(math.Round(-radiusY * math.Sin(angle)))}
	}
	var r cycleDrawing
	for i, d := range cycle {
		step, gap := 2*math.Pi/float64(len(cycle)), float64(clearance)/cycleRadius
		angle := step * float64(i)
		from, to := at(angle+gap, cycleRadius, cycleRadius), at(angle+step-gap, cycleRadius, cycleRadius)
		r = append(r, cycleStep{
			Dependency: d, Node: at(angle, cycleRadius, cycleRadius),
			// A label is wider than it is tall, so it needs more room at the sides.
			Label: at(angle+step/2, cycleRadius+34, cycleRadius+14),
			Arrow: fmt.Sprintf("M %d %d A %d %[3]d 0 0 1 %d %d", from.X, from.Y, cycleRadius, to.X, to.Y),
		})
	}
	return r
}

// transactionBars puts the transactions of the leading finding on the time axis.
// Those of other findings have the same names, so they stay in their witnesses.
func (d *drawing) transactionBars() []bar {
	if len(d.Findings) == 0 {
		return nil
	}
	var bars []bar
	f := d.Findings[0]
	for _, op := range f.Witness[:min(len(f.Witness), maxDrawn)] {
		if op.Outcome == history.Unknown {
			op.Return = max(op.Call, f.To)
		}
		if op.Name != "" {
			bars = append(bars, newBar(op.Name, interval{op.Call, op.Return}, "finding", Client(op), op.Label()))
		}
	}
	return bars
}
