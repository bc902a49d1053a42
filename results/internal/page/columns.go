package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/checkers/membership"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
)

// column is one identity for the whole run, so that a member can stay selected
// while the cursor moves. It has no node if no step ever added it.
type column struct {
	node string
	history.Member
}

// assignColumns gives each entry of the roster its column. Positions in the roster do
// not last, and an entry may learn its ID late.
func (s *sheet) assignColumns(roster []membership.Entry) {
	s.columnOf = s.columnOf[:0]
	for _, en := range roster {
		if len(s.Kinds) > 0 && !slices.Contains(s.Kinds, en.Kind) {
			s.columnOf = append(s.columnOf, -1)
			continue
		}
		col, best := len(s.columns), 0
		for i, c := range s.columns {
			if fit := c.fit(en); fit > best && !slices.Contains(s.columnOf, i) {
				col, best = i, fit
			}
		}
		if best == 0 {
			s.columns = append(s.columns, column{})
		}
		s.columns[col], s.columnOf = column{en.Node, en.Member}, append(s.columnOf, col)
	}
}

// fit is 0 if the column is not the entry's, and higher the surer it is.
func (c column) fit(en membership.Entry) int {
	sameID := c.ID != "" && c.ID == en.Member.ID
	switch {
	case sameID && c.node == en.Node:
		return 3
	case sameID:
		return 2
	case c.ID == "" && (c.node == en.Node || c.node == "" && c.Name != "" && c.Name == en.Member.Name):
		return 1
	}
	return 0
}

// stranger returns the column of a listing that is not in the roster.
func (s *sheet) stranger(m history.Member) int {
	for i, c := range s.columns {
		same := c.ID == m.ID && (m.ID != "" || c.Name == m.Name && c.Addr == m.Addr)
		if same && !slices.Contains(s.columnOf, i) {
			return i
		}
	}
	s.columns = append(s.columns, column{Member: m})
	return len(s.columns) - 1
}

// expectations is the top row of the matrix.
func (r *replay) expectations(s *sheet, at time.Duration) []cell {
	cells := slices.Repeat([]cell{absent}, len(s.columns))
	for i, col := range s.columnOf {
		if col < 0 {
			continue
		}
		en := r.roster[i]
		switch {
		case en.Presence == membership.Absent:
			cells[col] = cell{Kind: "removed", Text: "removed"}
		case en.Presence == membership.Present && s.hasRoles && en.Member.Role != "":
			cells[col] = cell{Kind: "present", Text: label(en.Member.Role)}
		default:
			cells[col] = cell{Kind: label(en.Presence), Text: label(en.Presence)}
		}
		// No view shows a clone that took its original's place, so it is told here.
		if holders := r.holders(en.Member.ID, at); len(holders) > 1 {
			cells[col].Note, cells[col].Tone = label(text.Clip(strings.Join(holders, ", "), 200)+" share this ID"), amber
			if r.accused(en.Node, at) {
				cells[col].Tone = red
			}
		}
	}
	return cells
}

func (c column) name() string { return cmp.Or(c.Name, c.node, c.Addr, c.ID, "?") }
