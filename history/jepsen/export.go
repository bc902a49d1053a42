package jepsen

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/sunder-harness/sunder/history"
)

// A spelling gives the :f and :value of one event of an operation, which is
// passed as it ended, or as it began if it never did.
type spelling func(op *history.Op, ok bool) (f, value string, err error)

// A dialect is how one workload is exported.
type dialect struct {
	spell spelling
	// independent means that each key has a history of its own.
	independent bool
	// elle spells an operation as a transaction, if Elle has a model for it.
	elle spelling
	// asLogged passes spell each event's own operation, and not the last.
	asLogged bool
}

// dialects has the built-in workloads. Any other is spelled by ownOp.
var dialects = map[string]dialect{
	"register": {spell: registerOp, independent: true, elle: registerTxn},
	"set":      {spell: setOp, independent: true},
	"append":   {spell: listsOp, elle: listsOp},
	"lock":     {spell: lockOp},
	"watch":    {spell: storeOp},
	"mixed":    {spell: storeOp},
	"script":   {spell: storeOp},
}

// Export writes one workload of a run as EDN, one map to a line. Where the
// workload has several keys that stand alone, each value is Jepsen's independent pair [key value].
func Export(w io.Writer, h *history.History, workload string) error {
	return ExportKey(w, h, workload, "")
}

// ExportKey is like Export for a single key, which is what Knossos itself takes.
func ExportKey(w io.Writer, h *history.History, workload, key string) error {
	format, builtIn := dialects[workload]
	if !builtIn {
		format = dialect{spell: ownOp, asLogged: true}
	}
	if key != "" && !format.independent {
		return fmt.Errorf("the keys of the workload %q do not stand alone, so it is exported whole", workload)
	}
	events := eventsOf(h, workload, key)
	if len(events) == 0 && key != "" {
		return fmt.Errorf("the run has no %s operation on the key %q", workload, key)
	}
	if format.independent && slices.ContainsFunc(events, func(e *history.Event) bool { return e.Op.Key != events[0].Op.Key }) {
		bare := format.spell
		format.spell = func(op *history.Op, ok bool) (string, string, error) {
			f, value, err := bare(op, ok)
			return f, "[" + datum(op.Key) + " " + value + "]", err
		}
	}
	return write(w, events, workload, format)
}

// ExportElle writes the register workload as transactions for Elle's rw-register model.
func ExportElle(w io.Writer, h *history.History) error { return ExportTransactions(w, h, "register") }

// ExportTransactions writes a workload for Elle: append for its list-append model,
// or register for rw-register. With no name it takes append if the run has it,
// since lists show more.
func ExportTransactions(w io.Writer, h *history.History, workload string) error {
	switch {
	case workload != "":
	case slices.Contains(h.Header.Workloads, "append"):
		workload = "append"
	default:
		workload = "register"
	}
	spell := dialects[workload].elle
	if spell == nil {
		return fmt.Errorf("the workload %q has no model in Elle: only append and register do", workload)
	}
	return write(w, eventsOf(h, workload, ""), workload, dialect{spell: spell})
}

func eventsOf(h *history.History, workload, key string) []*history.Event {
	var events []*history.Event
	for i := range h.Events {
		if op := h.Events[i].Op; op != nil && op.Workload == workload && (key == "" || op.Key == key) {
			events = append(events, &h.Events[i])
		}
	}
	return events
}

var types = map[history.Outcome]string{history.Begin: "invoke", history.OK: "ok", history.Fail: "fail", history.Unknown: "info"}

func write(w io.Writer, events []*history.Event, workload string, format dialect) error {
	if len(events) == 0 {
		return fmt.Errorf("the run has no %s operations", workload)
	}
	last := map[int64]*history.Op{}
	for _, e := range events {
		last[e.Op.ID] = e.Op
	}
	out := bufio.NewWriter(w)
	for i, e := range events {
		op := last[e.Op.ID]
		if format.asLogged {
			op = e.Op
		}
		f, value, err := format.spell(op, e.Op.Outcome == history.OK)
		if err != nil {
			return fmt.Errorf("event %d: %w", e.Index, err)
		}
		kind, ok := types[e.Op.Outcome]
		if !ok {
			return fmt.Errorf("event %d: an operation cannot end as %q", e.Index, e.Op.Outcome)
		}
		fmt.Fprintf(out, "{:index %d, :time %d, :type :%s, :process %d, :f :%s, :value %s, :node %s",
			i, e.Time.Nanoseconds(), kind, e.Op.Process, f, value, quote(e.Op.Node))
		if e.Op.Error != "" {
			fmt.Fprintf(out, ", :error %s", quote(e.Op.Error))
		}
		fmt.Fprintln(out, "}")
	}
	return out.Flush()
}

// registerOp spells a refused compare-and-set as the read that it amounts to,
// since Jepsen's :fail would throw away what it found.
func registerOp(op *history.Op, ok bool) (f, value string, err error) {
	switch {
	case op.F == history.Write:
		return "write", datum(op.Value), nil
	case op.F == history.CAS && !op.Refused:
		return "cas", "[" + datum(op.Old) + " " + datum(op.Value) + "]", nil
	case op.F != history.Read && op.F != history.CAS:
		return "", "", fmt.Errorf("a register has no function %q", op.F)
	case !ok:
		return "read", "nil", nil
	case op.Refused:
		return "read", datum(op.Found), nil
	default:
		return "read", datum(op.Value), nil
	}
}

func registerTxn(op *history.Op, ok bool) (f, value string, err error) {
	f, value, err = registerOp(op, ok)
	key := datum(op.Key)
	switch f {
	case "read":
		return "txn", fmt.Sprintf("[[:r %s %s]]", key, value), nil
	case "write":
		return "txn", fmt.Sprintf("[[:w %s %s]]", key, value), nil
	}
	old := "nil"
	if ok {
		old = datum(op.Old)
	}
	return "txn", fmt.Sprintf("[[:r %s %s] [:w %s %s]]", key, old, key, datum(op.Value)), err
}

// datum spells a key or a value: as an integer where that loses nothing.
func datum(s string) string {
	if s == "" {
		return "nil"
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && strconv.FormatInt(n, 10) == s {
		return s
	}
	return quote(s)
}

// quote differs from Go's own in that EDN knows no \x or \U.
func quote(s string) string {
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteByte('\\')
			b.WriteRune(r)
		case r < ' ':
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
