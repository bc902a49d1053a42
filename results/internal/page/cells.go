package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// cell is one observer's opinion of one member.
type cell struct {
	// Kind is the member's status, "absent" or "twice".
	Kind   label  `json:"kind"`
	Text   label  `json:"text"`
	Leader bool   `json:"leader,omitempty"`
	Tone   string `json:"tone,omitempty"`
	// Note warns, in the expected row, of an ID that several nodes run with.
	Note label `json:"note,omitempty"`
}

var absent = cell{Kind: "absent", Text: "absent"}

// The tones of a cell that differs.
const (
	amber = "amber"
	red   = "red"
)

// listing is a cell before it is compared with those of the other observers.
type listing struct {
	cell
	// wrong means that a settled cluster may not list the member so.
	wrong bool
	// live is the cell's text without its tombstones, in which observers may differ.
	live string
}

// safety reports whether a finding is about a listing that is never allowed,
// deadline or not.
func safety(f checkers.Finding) bool {
	return f.Property == "unique-identity" || f.Property == "no-resurrection"
}

// turningPoints are the times at which a tone can change with no event.
func (d *drawing) turningPoints() []time.Duration {
	var turns []time.Duration
	if deadline, healed := d.deadline(); healed {
		turns = append(turns, deadline)
	}
	for _, f := range d.Findings {
		if safety(f) {
			turns = append(turns, f.From, f.To+time.Millisecond)
		}
	}
	slices.Sort(turns)
	return turns
}

// judge returns the cells of each observer that has a view.
func (r *replay) judge(s *sheet, at time.Duration) [][]cell {
	for _, b := range s.believers {
		if b.listed() && b.listings == nil {
			b.listings = r.list(s, b.view)
		}
	}
	rows := make([][]cell, len(s.believers))
	for col := range s.columns {
		live, leader := s.commonest(col)
		for i, b := range s.believers {
			if !b.listed() {
				continue
			}
			l := b.listing(col)
			if l.wrong || l.live != live || b.knowsLeaders && l.Leader != leader {
				l.Tone = r.tone(s, b, col, l, at)
			}
			rows[i] = append(rows[i], l.cell)
		}
	}
	return rows
}

func (b *believer) listing(col int) listing {
	if col < len(b.listings) {
		return b.listings[col]
	}
	return listing{cell: absent}
}

// commonest returns what most observers say of a member, among the things that
// the roster allows, and whether most follow it.
func (s *sheet) commonest(col int) (live string, leader bool) {
	votes, lead := map[string]int{}, 0
	for _, b := range s.believers {
		if !b.listed() {
			continue
		}
		l := b.listing(col)
		if !l.wrong {
			votes[l.live]++
			if votes[l.live] > votes[live] {
				live = l.live
			}
		}
		if l.Leader {
			lead++
		} else if b.knowsLeaders {
			lead--
		}
	}
	return live, lead >= 0 && slices.ContainsFunc(s.believers, func(b *believer) bool { return b.listed() && b.listing(col).Leader })
}

// tone says how bad it is that a cell differs.
func (r *replay) tone(s *sheet, b *believer, col int, l listing, at time.Duration) string {
	if l.wrong && r.accused(s.columns[col].node, at) {
		return red
	}
	last := b.last()
	return r.lateness(b, at, col < len(last.cells) && last.cells[col].Tone == red)
}

// refusalTone needs the checker's word for red: a learner, for one, need not serve.
func (r *replay) refusalTone(b *believer, at time.Duration) string {
	for _, f := range r.Findings {
		if f.Property == "every-node-serves" && slices.Contains(f.Nodes, b.name) {
			return r.lateness(b, at, b.last().Tone == red)
		}
	}
	return amber
}

// accused reports whether a node is part of a safety finding at a time.
func (d *drawing) accused(node string, at time.Duration) bool {
	return slices.ContainsFunc(d.Findings, func(f checkers.Finding) bool {
		return safety(f) && f.From <= at && at <= f.To && slices.Contains(f.Nodes, node)
	})
}

// lateness is the tone of something that an observer must put right by the deadline.
func (r *replay) lateness(b *believer, at time.Duration, wasRed bool) string {
	// Nothing is asked of a removed member that still runs, or of a refused clone.
	member := r.running[b.name].CloneOf == "" && slices.ContainsFunc(r.roster, func(en membership.Entry) bool {
		return en.Node == b.name && en.Presence != membership.Absent
	})
	if deadline, healed := r.deadline(); !healed || at < deadline || !member {
		return amber
	}
	// The final phase changes the members again, so only what was red stays so.
	if final, ok := r.phases[history.PhaseFinal]; ok && at > final && !wasRed {
		return amber
	}
	return red
}

// list sorts a view into columns.
func (r *replay) list(s *sheet, v *history.View) []listing {
	byColumn := map[int][]history.Member{}
	for _, m := range v.Members {
		var col int
		if i := r.monitor.Match(s.Name, m); i >= 0 && i < len(s.columnOf) && s.columnOf[i] >= 0 {
			col = s.columnOf[i]
		} else {
			col = s.stranger(m)
		}
		byColumn[col] = append(byColumn[col], m)
	}
	listings := make([]listing, len(s.columns))
	for col, c := range s.columns {
		l := listing{cell: absent}
		var all, live []string
		for _, m := range byColumn[col] {
			words, conforms := c.describe(m), r.monitor.Conforms(s.Name, m)
			all = append(all, words)
			if m.Status != history.Left && m.Status != history.Down {
				live = append(live, words)
			}
			l.Kind, l.wrong = label(cmp.Or(m.Status, history.Alive)), l.wrong || !conforms
			l.Leader = l.Leader || m.ID != "" && m.ID == v.Leader
		}
		slices.Sort(all)
		slices.Sort(live)
		l.Text, l.live = label(text.Clip(cmp.Or(strings.Join(all, " + "), "absent"), 200)), strings.Join(live, " + ")
		if len(live) > 1 {
			l.Kind, l.wrong = "twice", true
		}
		if i := slices.Index(s.columnOf, col); i >= 0 && len(all) == 0 {
			l.wrong = r.monitor.Required(s.Name, i)
		}
		listings[col] = l
	}
	return listings
}

// describe gives a name or an address only where it is not the column's.
func (c column) describe(m history.Member) string {
	var words []string
	if m.Role == "" || m.Status != history.Alive && m.Status != "" {
		words = append(words, string(cmp.Or(m.Status, "listed")))
	}
	if m.Role != "" {
		words = append(words, string(m.Role))
	}
	if m.Name != "" && c.Name != "" && m.Name != c.Name {
		words = append(words, "as "+m.Name)
	}
	if m.Addr != "" && c.Addr != "" && m.Addr != c.Addr {
		words = append(words, "at "+m.Addr)
	}
	return strings.Join(words, " ")
}
