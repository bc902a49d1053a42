package page

import (
	"net/url"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// result.json has whatever is past these bounds.
const (
	maxFindings = 30
	maxEvidence = 12
	// maxPorcupine bounds both size and time: each drawing reads the whole history.
	maxPorcupine = 3
)

// findings are sorted by how much of the reader's attention they deserve.
type findings struct {
	Leading          *finding
	Others, Symptoms []*finding
}

type finding struct {
	checkers.Finding
	Leads, Untimed bool
	// Link selects the finding's time, layer and member.
	Link      string
	Events    []eventRow
	MoreCited int
	LastWords []lastWords
	Timeline  *witness
	// Porcupine is a page of its own.
	Porcupine string

	selection selection
}

type eventRow struct {
	Index int
	At    time.Duration
	Text  string
}

// selection is what the page keeps in its URL fragment.
type selection struct {
	At     seconds `json:"t"`
	Layer  label   `json:"layer"`
	Member label   `json:"member"`
}

func (s selection) fragment() string {
	v := url.Values{"t": {s.At.String()}}
	if s.Layer != "" {
		v.Set("layer", text.Block(string(s.Layer)))
		v.Set("member", text.Block(string(s.Member)))
	}
	return "#" + v.Encode()
}

func (d *drawing) findings(layers []layer) findings {
	d.omit(maxFindings, len(d.Findings), "findings", "result.json")
	var (
		all   findings
		drawn int
	)
	for _, found := range d.Findings[:min(len(d.Findings), maxFindings)] {
		f := &finding{Finding: found, Untimed: d.untimed(), Timeline: d.witness(found), selection: d.locate(found, layers)}
		f.Link = f.selection.fragment()
		events := d.evidenceOf(found)
		for _, e := range events[:min(len(events), maxEvidence)] {
			f.Events = append(f.Events, eventRow{e.Index, e.Time, eventText(e)})
		}
		f.MoreCited, f.LastWords = len(events)-len(f.Events), d.lastWords(events)
		if f.Timeline != nil && drawn < maxPorcupine {
			// Porcupine draws only registers; for the rest the witness stands alone.
			if html, err := linearizability.Visualize(d.History, found); err == nil {
				f.Porcupine = string(html)
				drawn++
			}
		}
		switch {
		case all.Leading == nil:
			all.Leading, f.Leads = f, true
		case f.FollowsFrom == "":
			all.Others = append(all.Others, f)
		default:
			all.Symptoms = append(all.Symptoms, f)
		}
	}
	return all
}

// locate finds the first moment at which a finding is a violation, and the cell
// of the matrix that shows it best.
func (d *drawing) locate(f checkers.Finding, layers []layer) selection {
	s := selection{At: seconds(max(f.From, f.To))}
	if deadline, healed := d.deadline(); safety(f) {
		// Its interval starts with the processes, before anyone has listed them.
		for _, e := range d.evidenceOf(f) {
			s.At = seconds(max(f.From, e.Time))
		}
	} else if healed && len(f.Witness) == 0 && f.To > deadline {
		s.At = seconds(max(f.From, deadline))
	}
	until := max(s.At, seconds(f.To))
	if f.Table != nil {
		layers = slices.DeleteFunc(slices.Clone(layers), func(l layer) bool { return string(l.Name) != f.Table.Layer })
	}
	var worst int
	for _, l := range layers {
		at, member, badness := l.worst(s.At, until)
		if s.Layer == "" || badness > worst {
			s.Layer, s.Member, worst = l.Name, member, badness
			if f.Table != nil && badness == overdue {
				s.At = at
			}
		}
	}
	return s
}

// opening is where the page opens: at the leading finding, or else where the
// cluster was last judged.
func (d *drawing) opening(leading *finding, layers []layer) selection {
	if leading != nil {
		return leading.selection
	}
	at := d.end
	if final, ok := d.phases[history.PhaseFinal]; ok {
		at = final - time.Millisecond
	} else {
		// After its last view a run is being torn down, and shows only dead nodes.
		for _, e := range d.History.Events {
			if e.View != nil || e.Exit != nil && e.Exit.Permit == "" {
				at = e.Time
			}
		}
	}
	return d.locate(checkers.Finding{From: at, To: at}, layers)
}

// doubts are the reasons for the verdict that neither the headline nor the table
// of properties gives.
func (d *drawing) doubts() []string {
	const maxDoubts = 10
	var doubts []string
	for _, reason := range d.Reasons {
		tabled := slices.ContainsFunc(d.Properties, func(p checkers.Property) bool { return reason == p.Name+": "+p.Detail })
		if !tabled && reason != d.Headline {
			// It may end with the tail of a server's log.
			doubts = append(doubts, text.Clip(reason, 5*maxText))
		}
	}
	d.omit(maxDoubts, len(doubts), "reasons", "result.json")
	return doubts[:min(len(doubts), maxDoubts)]
}
