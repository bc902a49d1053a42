package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/focus"
)

const maxAnswer = 32 << 10

// layer is a sheet as the scripts take it, with equal cells and rows stored once.
type layer struct {
	Name      label      `json:"name"`
	Members   []member   `json:"members"`
	Expected  []belief   `json:"expected"`
	Observers []observer `json:"observers"`
	// Rows index Cells. Cells[0] is absent, and so is what a short row leaves out.
	Rows  [][]int `json:"rows"`
	Cells []cell  `json:"cells"`
}

type member struct {
	// Name is unique in the layer. Short and About add the ID, or more.
	Name  label `json:"name"`
	Short label `json:"short"`
	About label `json:"about"`
	// Slot orders the columns: by node, and then those that no step added.
	Slot int `json:"slot"`
	// Words are what a raw answer may call the member.
	Words []label `json:"words"`
}

type observer struct {
	Name    label    `json:"name"`
	Beliefs []belief `json:"beliefs"`
}

// pack thins the sheets to their budgets, and returns them with their raw answers.
func (d *drawing) pack(sheets []*sheet) ([]layer, []label) {
	sheets = slices.DeleteFunc(sheets, func(s *sheet) bool { return len(s.believers) == 0 })
	var all []held
	for _, s := range sheets {
		for _, b := range s.believers {
			for i := range b.beliefs {
				until := d.end
				if i+1 < len(b.beliefs) {
					until = time.Duration(b.beliefs[i+1].From)
				}
				all = append(all, held{&b.beliefs[i], d.focus.Nearest(time.Duration(b.beliefs[i].From), until)})
			}
		}
	}
	kept := thin(d, all, beliefBudget, "changes of belief", func(h held) (time.Duration, int) {
		return h.at, 70 + 3*len(h.cells) + (h.Error + h.Refusal).size()
	})
	answers := d.answers(kept)
	for _, h := range all {
		if len(kept) > 0 && kept[0] == h {
			kept = kept[1:]
		} else {
			*h.belief = belief{From: h.From, State: omitted}
		}
	}
	layers := make([]layer, len(sheets))
	for i, s := range sheets {
		slices.SortStableFunc(s.believers, func(a, b *believer) int { return d.byNode(a.name, b.name) })
		layers[i] = s.layer(d.History.Header.Nodes)
	}
	return layers, answers
}

// held is a belief, with the moment of it that is nearest to the evidence.
type held struct {
	*belief
	at time.Duration
}

// answers sets each belief's Answer. The first is empty, and stands for none.
func (d *drawing) answers(beliefs []held) []label {
	var (
		raws  []string
		ranks = map[string]float64{}
	)
	for i, h := range beliefs {
		rank := d.focus.Rank(h.at, i)
		if best, seen := ranks[h.raw]; seen {
			rank = min(rank, best)
		} else if h.raw != "" {
			raws = append(raws, h.raw)
		}
		ranks[h.raw] = rank
	}
	sieve := focus.NewSieve[string](answerBudget)
	for _, raw := range raws {
		sieve.Add(raw, ranks[raw], label(text.Clip(raw, maxAnswer)).size())
	}
	answers, at := []label{""}, map[string]int{}
	for _, raw := range sieve.Kept() {
		at[raw], answers = len(answers), append(answers, label(text.Clip(raw, maxAnswer)))
	}
	for _, h := range beliefs {
		h.Answer = at[h.raw]
	}
	d.omit(len(at), len(raws), "raw answers", "the history")
	return answers
}

func (s *sheet) layer(slots []string) layer {
	l := layer{Name: label(s.Name), Members: members(s.columns, slots), Rows: [][]int{{}}, Cells: []cell{absent}}
	cells, rows := map[cell]int{absent: 0}, map[string]int{"[]": 0}
	intern := func(beliefs []belief) []belief {
		beliefs = slices.CompactFunc(beliefs, func(a, b belief) bool { return a.State == omitted && b.State == omitted })
		for i, b := range beliefs {
			row := make([]int, len(b.cells))
			for j, c := range b.cells {
				if _, seen := cells[c]; !seen {
					cells[c], l.Cells = len(l.Cells), append(l.Cells, c)
				}
				row[j] = cells[c]
			}
			key := fmt.Sprint(row)
			if _, seen := rows[key]; !seen {
				rows[key], l.Rows = len(l.Rows), append(l.Rows, row)
			}
			beliefs[i].Row = rows[key]
		}
		return beliefs
	}
	l.Expected = intern(s.expected)
	for _, b := range s.believers {
		l.Observers = append(l.Observers, observer{label(b.name), intern(b.beliefs)})
	}
	return l
}

func members(columns []column, slots []string) []member {
	all, uses := make([]member, len(columns)), map[string]int{}
	for i, c := range columns {
		name := text.Clip(c.name(), 200)
		uses[name]++
		if uses[name] > 1 {
			name = fmt.Sprintf("%s (%d)", name, uses[name])
		}
		short := shortID(cmp.Or(c.ID, c.Addr))
		about := slices.DeleteFunc([]string{c.Name, c.ID, c.Addr}, func(s string) bool { return s == "" })
		all[i] = member{Name: label(name), Short: label(short), About: clipped(strings.Join(about, "\n")), Words: []label{}}
		all[i].Slot = slices.Index(slots, c.node)
		if all[i].Slot < 0 {
			all[i].Slot = len(slots)
		}
		for _, word := range about {
			all[i].Words = append(all[i].Words, label(text.Clip(word, 200)))
		}
	}
	return all
}

// shortID abbreviates a member's ID or address. The start of a random ID tells members apart,
// and that of an address or a name does not.
func shortID(id string) string {
	if strings.Trim(strings.ToLower(id), "0123456789abcdef-") == "" {
		return id[:min(len(id), 8)]
	}
	return text.Clip(id, 21)
}

// overdue is the badness of a red cell. An amber one has 1.
const overdue = 2

// worst returns the first time in an interval at which the layer looks its
// worst, the member that most observers are then wrong about, and how bad that is.
func (l layer) worst(from, to seconds) (at seconds, name label, badness int) {
	at = from
	if len(l.Members) == 0 {
		return at, "", 0
	}
	first := slices.MinFunc(l.Members, func(a, b member) int { return a.Slot - b.Slot })
	counts, worstColumn := make([]int, len(l.Members)), slices.IndexFunc(l.Members, func(m member) bool { return m.Name == first.Name })
	for _, o := range append([]observer{{Beliefs: l.Expected}}, l.Observers...) {
		for i, b := range o.Beliefs {
			if b.From > to || i+1 < len(o.Beliefs) && o.Beliefs[i+1].From <= from {
				continue
			}
			for col, c := range b.cells {
				bad, since := slices.Index([]string{"", amber, red}, c.Tone), max(from, b.From)
				if bad == 0 || bad < badness || bad == badness && since > at {
					continue
				}
				if bad > badness || since < at {
					clear(counts)
					at, badness = since, bad
				}
				counts[col]++
				if counts[col] > counts[worstColumn] {
					worstColumn = col
				}
			}
		}
	}
	return at, l.Members[worstColumn].Name, badness
}
