package membership

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// table shows who believes what in a layer: the first, if p is nil.
func (s *scene) table(p *panel) *checkers.Table {
	if len(s.panels) == 0 {
		return nil
	}
	p = cmp.Or(p, s.panels[0])
	t := &checkers.Table{Layer: p.Name}
	var columns []*seat
	for _, st := range s.seats {
		listed := slices.ContainsFunc(p.opinions, func(o opinion) bool { return len(o.listed[st]) > 0 })
		if listed || !st.stranger() && st.Presence != Absent && includes(p.Kinds, st.Kind) {
			columns = append(columns, st)
			t.Members, t.Expected = append(t.Members, st.label()), append(t.Expected, p.expected(st))
		}
	}
	for _, o := range p.opinions {
		if slices.Contains(p.silent, o.name()) {
			continue
		}
		cells := make([]string, len(columns))
		for i, st := range columns {
			cells[i] = o.cell(st)
		}
		if i := slices.IndexFunc(t.Rows, func(r checkers.Row) bool { return slices.Equal(r.Cells, cells) }); i >= 0 {
			t.Rows[i].Observers = append(t.Rows[i].Observers, o.name())
		} else {
			t.Rows = append(t.Rows, checkers.Row{Observers: []string{o.name()}, Cells: cells})
		}
	}
	if len(p.silent) > 0 {
		t.Rows = append(t.Rows, checkers.Row{Observers: p.silent, Cells: slices.Repeat([]string{"no answer"}, len(columns))})
	}
	return t
}

// tableOf shows the layer as it is now, for a finding that no scene holds.
func (m *Monitor) tableOf(layer string) *checkers.Table {
	s := m.scene()
	for _, p := range s.panels {
		if p.Name == layer {
			return s.table(p)
		}
	}
	return s.table(nil)
}

func (p *panel) expected(st *seat) string {
	if st.stranger() {
		return "never added"
	}
	hasRole := slices.ContainsFunc(p.opinions, func(o opinion) bool {
		return slices.ContainsFunc(o.event.View.Members, func(m history.Member) bool { return m.Role != "" })
	})
	if hasRole && st.Presence == Present && st.Member.Role != "" {
		return "present, " + string(st.Member.Role)
	}
	return string(st.Presence)
}

// cell gives a name or an address only where it is not the roster's.
func (o opinion) cell(st *seat) string {
	var cells []string
	for _, m := range o.listed[st] {
		words := []string{string(cmp.Or(m.Status, "listed"))}
		if m.Role != "" {
			words = append(words, string(m.Role))
		}
		if conflict(m.Name, st.Member.Name) {
			words = append(words, "as "+m.Name)
		}
		if conflict(m.Addr, st.Member.Addr) {
			words = append(words, byAddr(m))
		}
		if st == o.leader || same(m.ID, o.event.View.Leader) {
			words = append(words, "leader")
		}
		cells = append(cells, strings.Join(words, ", "))
	}
	slices.Sort(cells)
	return cmp.Or(strings.Join(cells, " + "), "absent")
}
