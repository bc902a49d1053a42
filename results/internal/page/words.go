package page

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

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

// opText puts an operation of any workload in words.
func opText(o *history.Op) string {
	s := string(o.F)
	if o.Key != "" {
		s += " " + text.Clip(o.Key, 80)
	}
	switch value := text.Clip(o.Value, 80); {
	case o.Old != "" || o.F == history.CAS:
		s += ": " + text.Clip(o.Old, 80) + " → " + value
	case value != "":
		s += ": " + value
	}
	if o.Key == "" && len(o.Parts) > 0 {
		var parts []string
		for _, p := range o.Parts {
			parts = append(parts, opText(&history.Op{F: p.F, Key: p.Key, Value: p.Value}))
		}
		s = text.Clip(strings.Join(parts, ", "), 240)
	}
	if o.Refused {
		s += ", refused"
	}
	s += o.Annotation()
	if o.Error != "" {
		s += " (" + text.Clip(o.Error, 160) + ")"
	}
	return s
}

func exitText(x *history.Exit) string {
	how := fmt.Sprintf("exited with code %d", x.Code)
	switch {
	case x.OutOfMemory:
		how = "ran out of memory"
	case x.Signal != "":
		how = "ended on signal " + x.Signal
	}
	if x.Permit == "" {
		return fmt.Sprintf("%s on %s %s, unplanned", x.Process, x.Node, how)
	}
	return fmt.Sprintf("%s on %s %s (%s)", x.Process, x.Node, how, x.Permit)
}
