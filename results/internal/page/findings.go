package page

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/linearizability"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/results/internal/text"
)

// result.json has whatever is past these bounds.
const (
	maxFindings = 30
	maxEvidence = 12
	// maxPorcupine bounds both size and time: each drawing reads the whole history.
	maxPorcupine = 3
)

type finding struct {
	checkers.Finding
	// Link selects the finding's time, layer and member.
	Link      string
	Events    []eventRow
	MoreCited int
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

func (d *drawing) findings(layers []layer) []finding {
	d.omit(maxFindings, len(d.Findings), "findings", "result.json")
	var (
		all   []finding
		drawn int
	)
	for _, found := range d.Findings[:min(len(d.Findings), maxFindings)] {
		f := finding{Finding: found, Timeline: d.witness(found), selection: d.locate(found, layers)}
		f.Link = f.selection.fragment()
		events := d.evidenceOf(found)
		for _, e := range events[:min(len(events), maxEvidence)] {
			f.Events = append(f.Events, eventRow{e.Index, e.Time, eventText(e)})
		}
		f.MoreCited = len(events) - len(f.Events)
		if f.Timeline != nil && drawn < maxPorcupine {
			// Porcupine draws only registers; for the rest the witness stands alone.
			if html, err := linearizability.Visualize(d.History, found); err == nil {
				f.Porcupine = string(html)
				drawn++
			}
		}
		all = append(all, f)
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
func (d *drawing) opening(findings []finding, layers []layer) selection {
	if len(findings) > 0 {
		return findings[0].selection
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

// eventText puts a piece of evidence in words.
func eventText(e history.Event) string {
	switch {
	case e.Op != nil:
		return fmt.Sprintf("%s: %s, %s", client(e.Op.Process, e.Op.Node), opText(e.Op), e.Op.Outcome)
	case e.Step != nil:
		return fmt.Sprintf("%s, %s %s", e.Step.Text, e.Step.Outcome, e.Step.Error)
	case e.Identity != nil:
		return fmt.Sprintf("%s is %s at %s, ID %s", e.Identity.Node, e.Identity.Name, e.Identity.Addr, cmp.Or(e.Identity.ID, "not yet known"))
	case e.Exit != nil:
		return exitText(e.Exit)
	case e.View != nil && e.View.Error != "":
		return fmt.Sprintf("%s gives no view of %s: %s", e.View.Observer, e.View.Layer, e.View.Error)
	case e.View != nil:
		var members []string
		for _, m := range e.View.Members {
			members = append(members, strings.Join(strings.Fields(fmt.Sprint(cmp.Or(m.Name, m.ID, m.Addr), " ", m.Status, " ", m.Role)), " "))
		}
		return fmt.Sprintf("%s lists in %s: %s", e.View.Observer, e.View.Layer, cmp.Or(strings.Join(members, ", "), "nobody"))
	case e.Serve != nil:
		return fmt.Sprintf("a request through %s: %s", e.Serve.Node, cmp.Or(e.Serve.Error, "served"))
	case e.Replica != nil:
		return fmt.Sprintf("the data on %s at %s: %s", e.Replica.Node, e.Replica.Point, cmp.Or(e.Replica.Error, e.Replica.Digest))
	case e.Match != nil:
		return fmt.Sprintf("%s logs: %s", e.Match.Node, e.Match.Line)
	case e.Stall != nil:
		return stallText(e.Stall)
	case e.Phase != "":
		return fmt.Sprintf("the %s phase begins", e.Phase)
	default:
		return "the run ends"
	}
}

func stallText(s *history.Stall) string {
	return cmp.Or(s.Node, "the controller") + " stalled for " + text.Span(s.Length)
}
