package page

import (
	"slices"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// storySteps is how many steps a reader takes in at a glance.
const storySteps = 4

// faults lists the faults that were applied, without their parts.
func (d *drawing) faults() []*steps.Step {
	return slices.DeleteFunc(slices.Clone(d.steps), func(s *steps.Step) bool { return !s.WholeFault() || !s.Applied() })
}

// disturbs reports whether a step belongs in the story of a run: a fault, or
// a change of members after the boot phase.
func (d *drawing) disturbs(s *steps.Step) bool {
	booted, ok := d.phases[history.PhaseFaults]
	changes := s.Within == nil && s.Undoes == 0 && (s.Plan > 0 || ok && s.From >= booted) && changesMembers(s)
	return s.Applied() && (s.WholeFault() || changes)
}

func changesMembers(s *steps.Step) bool {
	return s.Change != nil || slices.ContainsFunc(s.Parts, changesMembers)
}

// stepSize is about what a row about the step takes.
func stepSize(s *steps.Step) int {
	return 300 + clipped(s.Text).size() + clipped(s.Probe).size() + clipped(s.Error).size()
}

// story is the last few things that were done before the leading finding.
type story struct {
	Earlier int
	Steps   []*steps.Step
}

func (d *drawing) story() story {
	until := d.end
	if len(d.Findings) > 0 {
		until = max(d.Findings[0].From, d.Findings[0].To)
	}
	var told []*steps.Step
	for _, s := range d.steps {
		if d.disturbs(s) && s.From < until {
			told = append(told, s)
		}
	}
	earlier := max(0, len(told)-storySteps)
	return story{earlier, told[earlier:]}
}

type planRow struct {
	*steps.Step
	Depth int
	// Figure is the ID of the drawing of the step's links, if it has any.
	Figure string
}

// plan lists every step, with its parts under it.
func (d *drawing) plan() []planRow {
	var (
		rows []planRow
		add  func(s *steps.Step, depth int)
	)
	add = func(s *steps.Step, depth int) {
		rows = append(rows, planRow{Step: s, Depth: depth})
		for _, part := range s.Parts {
			add(part, depth+1)
		}
	}
	for _, s := range d.steps {
		if s.Within == nil {
			add(s, 0)
		}
	}
	rows = thin(d, rows, rowBudget, "steps", func(r planRow) (time.Duration, int) { return r.From, stepSize(r.Step) })
	for i, r := range rows {
		rows[i].Figure = d.figure(r.Step)
	}
	return rows
}

// faultSpan lets the page say which faults are in force at the cursor.
type faultSpan struct {
	From   seconds `json:"from"`
	To     seconds `json:"to"`
	Text   label   `json:"text"`
	Figure string  `json:"figure,omitempty"`
	// Open means that the history ends before the fault does.
	Open bool `json:"open,omitempty"`
}

func (d *drawing) faultSpans() []faultSpan {
	spans := []faultSpan{}
	for _, s := range thin(d, d.faults(), rowBudget, "faults beside the matrix", func(s *steps.Step) (time.Duration, int) {
		return d.focus.Nearest(s.From, s.Until), 60 + clipped(s.Text).size()
	}) {
		spans = append(spans, faultSpan{seconds(s.From), seconds(s.Until), clipped(s.Text), d.figure(s), s.Until == d.end})
	}
	return spans
}
