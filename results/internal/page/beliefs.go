package page

import (
	"cmp"
	"slices"
	"time"

	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// The states of a belief, which are classes in matrix.css too.
const (
	answered = "answer"
	stale    = "stale"   // the last answer is old
	silent   = "silent"  // the last request failed, or there was none since the boot
	stopped  = "stopped" // the observer is not running
	omitted  = "omitted" // thinned out of the page
)

// belief is what an observer holds in one layer, from one time to its next belief.
type belief struct {
	From  seconds `json:"from"`
	State string  `json:"state"`
	Error label   `json:"error,omitempty"`
	// Refusal is why the observer cannot serve a request, however right its view
	// looks, and Tone says how bad that is.
	Refusal label  `json:"refusal,omitempty"`
	Tone    string `json:"tone,omitempty"`
	// Row indexes layer.Rows, and Answer data.Answers. Both are set by pack.
	Row    int `json:"row,omitempty"`
	Answer int `json:"answer,omitempty"`

	cells []cell
	raw   string
}

// believer is an observer in one layer, as the history is replayed.
type believer struct {
	name    string
	beliefs []belief

	state, err, raw string
	view            *history.View
	heard           time.Duration
	// knowsLeaders means that it has ever named one, so that naming none is news.
	knowsLeaders bool
	// listings is view, sorted into columns. It is nil when it must be made again.
	listings []listing
}

// sheet is a layer, as the history is replayed.
type sheet struct {
	history.Layer
	hasRoles  bool
	columns   []column
	believers []*believer
	expected  []belief
	// columnOf holds the column of each entry of the roster, or -1.
	columnOf []int
	dirty    bool
}

// replay turns a history into beliefs. The roster, and whether a listing fits
// it, are the membership checker's own.
type replay struct {
	*drawing
	monitor *membership.Monitor
	roster  []membership.Entry
	sheets  []*sheet
	running map[string]history.Identity
	booted  map[string]time.Duration
	// refusals holds the error of each node whose last request failed.
	refusals map[string]string
}

func (d *drawing) beliefs() ([]layer, []label) {
	rules := d.History.Header.Rules
	r := &replay{
		drawing: d, monitor: membership.NewMonitor(rules),
		running: map[string]history.Identity{}, booted: map[string]time.Duration{}, refusals: map[string]string{},
	}
	for _, l := range rules.Layers {
		hasRoles := slices.ContainsFunc(d.History.Events, func(e history.Event) bool {
			return e.View != nil && e.View.Layer == l.Name && slices.ContainsFunc(e.View.Members, func(m history.Member) bool { return m.Role != "" })
		})
		r.sheets = append(r.sheets, &sheet{Layer: l, hasRoles: hasRoles})
	}
	turns := d.turningPoints()
	for _, e := range d.History.Events {
		if e.Op != nil {
			continue
		}
		for len(turns) > 0 && turns[0] <= e.Time {
			r.record(turns[0], true)
			turns = turns[1:]
		}
		r.monitor.Observe(e)
		r.observe(e)
		r.record(e.Time, false)
	}
	return d.pack(r.sheets)
}

func (r *replay) observe(e history.Event) {
	switch {
	case e.View != nil:
		r.hear(e.View, e.Time)
	case e.Serve != nil && !sameError(r.refusals[e.Serve.Node], e.Serve.Error):
		r.refusals[e.Serve.Node] = e.Serve.Error
		for _, s := range r.sheets {
			s.dirty = true
		}
	case e.Identity != nil:
		id := *e.Identity
		if before, ok := r.running[id.Node]; !ok || before.Boot != id.Boot {
			r.booted[id.Node] = e.Time
			r.silence(id.Node, silent)
		}
		r.running[id.Node] = id
		r.updateColumns()
	case e.Exit != nil:
		if id, ok := r.running[e.Exit.Node]; ok && id.Boot <= e.Exit.Boot {
			delete(r.running, id.Node)
			r.silence(id.Node, stopped)
		}
		r.updateColumns()
	case e.Step != nil:
		r.updateColumns()
	}
	// A poll or two may be slow without the last answer being out of date.
	patience := 3*r.History.Header.Rules.Poll + time.Second
	for _, s := range r.sheets {
		for _, b := range s.believers {
			if b.state == answered && e.Time-b.heard > patience {
				b.state, s.dirty = stale, true
			}
		}
	}
}

func (r *replay) hear(v *history.View, at time.Duration) {
	i := slices.IndexFunc(r.sheets, func(s *sheet) bool { return s.Name == v.Layer })
	if i < 0 {
		return
	}
	s := r.sheets[i]
	booted, known := r.booted[v.Observer]
	if _, runs := r.running[v.Observer]; known && (!runs || v.Began < booted) {
		return // it speaks for a process that is gone
	}
	i = slices.IndexFunc(s.believers, func(b *believer) bool { return b.name == v.Observer })
	if i < 0 {
		i, s.believers = len(s.believers), append(s.believers, &believer{name: v.Observer})
	}
	b := s.believers[i]
	if v.Error != "" {
		if b.state != silent || !sameError(b.err, v.Error) {
			b.state, b.err, s.dirty = silent, v.Error, true
		}
		return
	}
	if b.state != answered || v.Raw != "" || v.Leader != b.view.Leader || !slices.Equal(v.Members, b.view.Members) {
		b.listings, s.dirty = nil, true
	}
	b.state, b.err, b.view, b.heard = answered, "", v, at
	b.raw, b.knowsLeaders = cmp.Or(v.Raw, b.raw), b.knowsLeaders || v.Leader != ""
}

func sameError(a, b string) bool { return a == b || errorKind(a) == errorKind(b) }

func (r *replay) silence(node, state string) {
	delete(r.refusals, node)
	for _, s := range r.sheets {
		for _, b := range s.believers {
			if b.name == node {
				b.state, b.err = state, ""
			}
		}
	}
}

// updateColumns follows anything that can change what the roster allows.
func (r *replay) updateColumns() {
	r.roster = r.monitor.Roster()
	for _, s := range r.sheets {
		s.assignColumns(r.roster)
		for _, b := range s.believers {
			b.listings = nil
		}
		s.dirty = true
	}
}

// record notes every belief that has changed.
func (r *replay) record(at time.Duration, everywhere bool) {
	for _, s := range r.sheets {
		if !s.dirty && !everywhere {
			continue
		}
		s.dirty = false
		rows := r.judge(s, at)
		s.expected = appendChange(s.expected, belief{From: seconds(at), State: answered, cells: r.expectations(s, at)})
		for i, b := range s.believers {
			next := belief{From: seconds(at), State: b.state, Error: label(text.Clip(b.err, maxError)), cells: rows[i]}
			if b.listed() {
				next.raw, next.Refusal = b.raw, label(text.Clip(r.refusals[b.name], maxError))
			}
			if next.Refusal != "" {
				next.Tone = r.refusalTone(b, at)
			}
			b.beliefs = appendChange(b.beliefs, next)
		}
	}
}

func (b *believer) listed() bool { return b.state == answered || b.state == stale }

func (b *believer) last() belief {
	if len(b.beliefs) == 0 {
		return belief{}
	}
	return b.beliefs[len(b.beliefs)-1]
}

func appendChange(beliefs []belief, next belief) []belief {
	// Columns are added as members turn up, and a missing cell means absent.
	for n := len(next.cells); n > 0 && next.cells[n-1] == absent; n-- {
		next.cells = next.cells[:n-1]
	}
	if n := len(beliefs); n > 0 {
		last := beliefs[n-1]
		same := last.State == next.State && last.Error == next.Error && last.Refusal == next.Refusal && last.Tone == next.Tone
		if same && last.raw == next.raw && slices.Equal(last.cells, next.cells) {
			return beliefs
		}
	}
	return append(beliefs, next)
}
