package membership

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
)

// table shows who lists what in a layer, or in the first layer if lv is nil.
func (s *snapshot) table(lv *layerViews) *checkers.Table {
	if len(s.layers) == 0 {
		return nil
	}
	lv = cmp.Or(lv, s.layers[0])
	t := &checkers.Table{Layer: lv.Name}
	var columns []*expectedMember
	for _, em := range s.expected {
		listed := slices.ContainsFunc(lv.opinions, func(o opinion) bool { return len(o.listed[em]) > 0 })
		if listed || !em.neverAdded() && em.Presence != Absent && includes(lv.Kinds, em.Kind) {
			columns = append(columns, em)
			t.Members, t.Expected = append(t.Members, em.label()), append(t.Expected, lv.expected(em))
		}
	}
	for _, o := range lv.opinions {
		if slices.Contains(lv.silent, o.name()) {
			continue
		}
		cells := make([]string, len(columns))
		for i, em := range columns {
			cells[i] = o.cell(em)
		}
		if i := slices.IndexFunc(t.Rows, func(r checkers.Row) bool { return slices.Equal(r.Cells, cells) }); i >= 0 {
			t.Rows[i].Observers = append(t.Rows[i].Observers, o.name())
		} else {
			t.Rows = append(t.Rows, checkers.Row{Observers: []string{o.name()}, Cells: cells})
		}
	}
	if len(lv.silent) > 0 {
		t.Rows = append(t.Rows, checkers.Row{Observers: lv.silent, Cells: slices.Repeat([]string{"no answer"}, len(columns))})
	}
	return t
}

// tableOf shows the layer as it is now, for a finding that no snapshot holds.
func (m *Monitor) tableOf(layer string) *checkers.Table {
	s := m.snapshot()
	for _, lv := range s.layers {
		if lv.Name == layer {
			return s.table(lv)
		}
	}
	return s.table(nil)
}

func (lv *layerViews) expected(em *expectedMember) string {
	if em.neverAdded() {
		return "never added"
	}
	hasRole := slices.ContainsFunc(lv.opinions, func(o opinion) bool {
		return slices.ContainsFunc(o.event.View.Members, func(m history.Member) bool { return m.Role != "" })
	})
	if hasRole && em.Presence == Present && em.Member.Role != "" {
		return "present, " + string(em.Member.Role)
	}
	return string(em.Presence)
}

// cell says how the observer lists a member. It includes the name or the address only if that
// differs from the roster's.
func (o opinion) cell(em *expectedMember) string {
	var cells []string
	for _, m := range o.listed[em] {
		words := []string{string(cmp.Or(m.Status, "listed"))}
		if m.Role != "" {
			words = append(words, string(m.Role))
		}
		if conflict(m.Name, em.Member.Name) {
			words = append(words, "as "+m.Name)
		}
		if conflict(m.Addr, em.Member.Addr) {
			words = append(words, byAddr(m))
		}
		if em == o.leader || same(m.ID, o.event.View.Leader) {
			words = append(words, "leader")
		}
		cells = append(cells, strings.Join(words, ", "))
	}
	slices.Sort(cells)
	return cmp.Or(strings.Join(cells, " + "), "absent")
}
