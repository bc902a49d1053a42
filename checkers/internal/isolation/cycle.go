package isolation

import "slices"

// A link is one edge of a cycle between two transactions. If it passes through
// helper vertices, via is the first of them; otherwise via is none.
type link struct {
	from, via, to int32
	kind          edgeKind
}

// leastEffort is the number of edges that the search for a shorter witness may
// always look at. It is enough to try every start in thousands of transactions.
const leastEffort = 1 << 22

// shortCycle returns the shortest cycle that a bounded effort finds. It tries the
// transactions in order, each as the earliest of a cycle. The first try always
// succeeds, since the earliest transaction of a component is on a cycle.
func shortCycle(v view, c components) []link {
	s := cycleSearch{view: v, component: c.of, reached: make([]arrival, v.states())}
	var best []link
	for start := range v.txns << v.shift {
		if c.of[start] == 0 {
			continue
		}
		longest := int(v.states())
		if best != nil {
			longest = len(best) - 1
		}
		if cycle := s.from(start, longest); cycle != nil {
			best = simple(cycle)
		}
		if len(best) == 2 || s.effort > leastEffort+2*len(v.edges) {
			break
		}
	}
	return joinProcessLinks(best)
}

type cycleSearch struct {
	view
	component []int32
	reached   []arrival
	effort    int
}

// An arrival says how a state was first reached.
type arrival struct {
	// search is the start of the search that reached it, plus 1.
	search, parent int32
	kind           edgeKind
}

// from searches breadth first for a cycle through start with at most so many links.
func (s *cycleSearch) from(start int32, longest int) []link {
	frontier := []int32{start}
	for range longest {
		var next []int32
		// A helper vertex adds no link, so it joins the frontier that is being expanded.
		for i := 0; i < len(frontier); i++ {
			state := frontier[i]
			vertex := state >> s.shift
			for _, e := range s.edges[s.starts[vertex]:s.starts[vertex+1]] {
				s.effort++
				to := s.follow(state, e)
				if to == none || e.target() < start>>s.shift || s.component[to] != s.component[start] || s.reached[to].search == start+1 {
					continue
				}
				s.reached[to] = arrival{start + 1, state, e.kind()}
				switch {
				case to == start:
					return s.trace(start)
				case e.target() >= s.txns:
					frontier = append(frontier, to)
				default:
					next = append(next, to)
				}
			}
		}
		if len(next) == 0 {
			break
		}
		frontier = next
	}
	return nil
}

// trace follows the arrivals back from start to start.
func (s *cycleSearch) trace(start int32) []link {
	var cycle []link
	for state := start; len(cycle) == 0 || state != start; {
		l := link{to: state >> s.shift, via: none}
		for s.reached[state].kind == onward {
			state = s.reached[state].parent
			l.via = state >> s.shift
		}
		l.kind, state = s.reached[state].kind, s.reached[state].parent
		l.from = state >> s.shift
		cycle = append(cycle, l)
	}
	slices.Reverse(cycle)
	return cycle
}

// simple shortens a cycle that meets both copies of a transaction. It keeps the
// part that leaves the copy entered by an rw edge: that part begins with an edge
// of another kind, so closing it puts no two rw edges in a row.
func simple(cycle []link) []link {
	entered := map[int32]int{}
	for second, l := range cycle {
		first, twice := entered[l.to]
		switch {
		case twice && cycle[first].kind.isRW():
			return simple(cycle[first+1 : second+1])
		case twice:
			return simple(slices.Concat(cycle[second+1:], cycle[:first+1]))
		}
		entered[l.to] = second
	}
	return cycle
}

// joinProcessLinks leaves out the transactions that a cycle only passes on its
// way along one process.
func joinProcessLinks(cycle []link) []link {
	// Some link is of another kind. Starting there, no run of process links wraps around.
	first := slices.IndexFunc(cycle, func(l link) bool { return l.kind != process })
	var joined []link
	for _, l := range slices.Concat(cycle[first:], cycle[:first]) {
		if l.kind == process && joined[len(joined)-1].kind == process {
			joined[len(joined)-1].to = l.to
		} else {
			joined = append(joined, l)
		}
	}
	return joined
}
