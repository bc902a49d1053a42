// Package page draws a run as one self-contained HTML file.
package page

import (
	"fmt"
	"html/template"
	"io"
	"math"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// Run is what a page shows.
type Run struct {
	Name, Headline string
	History        *history.History
	checkers.Judgement
}

type mark struct {
	X, Y, Width int
	Text        string
}

var report = template.Must(template.New("").Parse(`<!doctype html><meta charset="utf-8"><title>{{.Verdict}}: {{.Name}}</title>
<h1>{{.Verdict}}: {{.Name}}</h1><p>{{.Headline}}</p>
<ul>{{range .Findings}}<li>{{.Property}}: {{.Summary}}{{end}}{{range .Reasons}}<li>{{.}}{{end}}</ul>
<svg viewBox="0 0 1000 200">
{{range .Faults}}<rect x="{{.X}}" width="{{.Width}}" height="200" fill="#8884"><title>{{.Text}}</title></rect>{{end}}
{{range $m := .Ops}}<circle cx="{{$m.X}}" cy="{{$m.Y}}" r="1" fill="{{if eq $m.Text "ok"}}teal{{else}}red{{end}}"/>{{end}}
</svg>`))

// Write draws the run.
func Write(w io.Writer, run Run) error {
	events := run.History.Events
	x := func(t time.Duration) int { return int(1000 * t / (events[len(events)-1].Time + 1)) }
	var faults []mark
	for _, s := range steps.Fold(run.History) {
		if s.WholeFault() && s.Applied() {
			faults = append(faults, mark{X: x(s.From), Width: x(s.Until) - x(s.From) + 1, Text: s.Text})
		}
	}
	began, ops := map[int64]time.Duration{}, map[string]mark{}
	for _, e := range events {
		if e.Op != nil && e.Op.Outcome == history.Begin {
			began[e.Op.ID] = e.Time
		} else if e.Op != nil {
			at := began[e.Op.ID]
			m := mark{X: x(at), Y: 200 - int(40*math.Log10(1+float64(e.Time-at)/1e5)), Text: string(e.Op.Outcome)}
			ops[fmt.Sprint(m)] = m
		}
	}
	return report.Execute(w, struct {
		Run
		Faults []mark
		Ops    map[string]mark
	}{run, faults, ops})
}
