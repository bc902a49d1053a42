package results

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/steps"
)

// Format is the version of result.json that this package writes.
const Format = 1

// Result is result.json: what ran, what it exercised, and the judgement.
type Result struct {
	Format int `json:"format"`
	checkers.Judgement
	// Dir is the run folder, or the file of an imported history.
	Dir      string                 `json:"dir"`
	Run      string                 `json:"run"`
	System   string                 `json:"system"`
	Scenario string                 `json:"scenario,omitempty"`
	Runtime  string                 `json:"runtime"`
	Seed     int64                  `json:"seed"`
	Sunder   string                 `json:"sunder"`
	Servers  []history.Server       `json:"servers"`
	Secure   bool                   `json:"secure,omitempty"`
	Config   *history.Configuration `json:"config,omitempty"`
	Started  time.Time              `json:"started,omitzero"`
	Duration time.Duration          `json:"duration"`
	Ops      Ops                    `json:"ops"`
	Faults   []FaultCount           `json:"faults"`
}

// Ops counts operations by outcome. One that never ended is unknown.
type Ops struct {
	OK      int `json:"ok"`
	Fail    int `json:"fail"`
	Unknown int `json:"unknown"`
}

// FaultCount says how many faults of one Verb were Applied, and of those
// Probed, and how many were Skipped or Failed.
type FaultCount = steps.Count

// Summarize makes the result of a judged history.
//
// Deprecated: It is exported for sunder's own packages.
func Summarize(dir string, h *history.History, j checkers.Judgement) Result {
	// Lists are never null in JSON.
	j.Findings = append([]checkers.Finding{}, j.Findings...)
	j.Properties = append([]checkers.Property{}, j.Properties...)
	all := steps.Fold(h)
	for i := range j.Findings {
		j.Findings[i].Witness = withFaults(j.Findings[i].Witness, all)
		j.Findings[i].Stops = stopsNear(j.Findings[i], all)
	}
	r := Result{
		Format:    Format,
		Judgement: j,
		Dir:       dir,
		Run:       h.Header.Run,
		System:    h.Header.System,
		Scenario:  h.Header.Scenario,
		Runtime:   h.Header.Runtime,
		Seed:      h.Header.Seed,
		Sunder:    h.Header.Sunder,
		Servers:   append([]history.Server{}, h.Header.Servers...),
		Secure:    h.Header.Secure,
		Config:    h.Header.Config,
		Started:   h.Header.Started,
		Faults:    steps.CountFaults(all),
	}
	var begun int
	for _, e := range h.Events {
		r.Duration = e.Time
		if e.Op == nil {
			continue
		}
		switch e.Op.Outcome {
		case history.Begin:
			begun++
		case history.OK:
			r.Ops.OK++
		case history.Fail:
			r.Ops.Fail++
		default:
			r.Ops.Unknown++
		}
	}
	r.Ops.Unknown = max(r.Ops.Unknown, begun-r.Ops.OK-r.Ops.Fail)
	return r
}

// withFaults names, for each operation of a witness, the faults during which it ran.
func withFaults(witness []checkers.WitnessOp, all []*steps.Step) []checkers.WitnessOp {
	witness = slices.Clone(witness)
	for i, op := range witness {
		var during []string
		for _, s := range all {
			if s.WholeFault() && s.Applied() && s.InPlace(op.Call, op.Return) {
				during = append(during, s.Text)
			}
		}
		witness[i].During = strings.Join(during, "; ")
	}
	return witness
}

// stopsNear returns the last crash point before a finding began, and the first few within its time.
func stopsNear(f checkers.Finding, all []*steps.Step) (stops []checkers.Stop) {
	const most = 3
	for _, s := range all {
		if s.Point == "" || !s.Applied() || s.From > max(f.From, f.To) {
			continue
		}
		if s.From <= f.From {
			stops = nil
		}
		if len(stops) < most {
			stops = append(stops, checkers.Stop{Plan: s.Plan, Time: s.To, Nodes: s.Nodes, Point: s.Point, Text: s.Text})
		}
	}
	return stops
}

// Result reads result.json. If the run has none yet, the error is fs.ErrNotExist.
// Dir is where the folder is now, wherever the run was made.
func (f Folder) Result() (Result, error) {
	path := f.path(resultFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return Result{}, err
	}
	r, err := parseResult(data)
	if err != nil {
		return Result{}, fmt.Errorf("%s: %w", path, err)
	}
	r.Dir = f.Dir
	return r, nil
}

func parseResult(data []byte) (Result, error) {
	// The version is read alone first, since a newer result may have any shape.
	var version struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(data, &version); err != nil || version.Format < 1 {
		return Result{}, errors.New("not a sunder result")
	}
	if version.Format > Format {
		return Result{}, fmt.Errorf("result format %d is newer than this sunder, which reads up to %d: upgrade sunder", version.Format, Format)
	}
	var r Result
	err := json.Unmarshal(data, &r)
	return r, err
}

// name is what a reader calls the run.
func (r Result) name() string {
	for _, name := range []string{r.Scenario, r.System, r.Run} {
		if name != "" {
			return name
		}
	}
	return r.Dir
}

// headline is the one sentence that goes with the verdict.
func (r Result) headline() string {
	switch {
	case len(r.Findings) > 0:
		return r.Findings[0].Summary
	case len(r.Reasons) > 0:
		first, _, _ := strings.Cut(r.Reasons[0], "\n")
		return strings.TrimSuffix(first, ":")
	case r.Verdict != checkers.Pass:
		return "The run gives no reason for its verdict."
	}
	var faults int
	for _, c := range r.Faults {
		faults += c.Applied
	}
	held := "Every property held over " + text.Plural(r.Ops.OK+r.Ops.Fail+r.Ops.Unknown, "operation")
	if faults == 0 {
		return held + "."
	}
	return held + " and " + text.Plural(faults, "fault") + "."
}
