package isolation

import "slices"

// edgeKind says why one transaction comes before another.
type edgeKind uint8

const (
	ww edgeKind = iota
	// wwUnread is a ww edge to an append that no read saw.
	wwUnread
	wr
	rw
	// rwRealTime is an rw edge between values that only real time puts in order.
	rwRealTime
	process
	realTime
	// onward leaves a helper vertex, and continues the edge that entered it.
	onward

	kindBits = 3
)

func (k edgeKind) isRW() bool { return k == rw || k == rwRealTime }

// An edge is its target<<kindBits | its kind.
type edge uint32

func (e edge) target() int32  { return int32(e >> kindBits) }
func (e edge) kind() edgeKind { return edgeKind(e & (1<<kindBits - 1)) }

// A graph has the transactions as its first vertices, and then the helpers.
type graph struct {
	txns int32
	// history is for the outcomes of the transactions.
	history *History
	// The edges that leave vertex v are edges[starts[v]:starts[v+1]].
	starts []int32
	edges  []edge
}

func (g *graph) vertices() int32 { return int32(len(g.starts) - 1) }

// vertexOf returns the vertex of one end of a dependency.
func (e *evidence) vertexOf(end int32) int32 {
	if helper := end - int32(len(e.ops)); helper >= 0 {
		return int32(len(e.txns)) + helper
	}
	return e.ops[end].txn
}

func newGraph(e *evidence) *graph {
	g := &graph{txns: int32(len(e.txns)), history: e.History}
	// finished holds end<<32 | transaction for those that committed, sorted.
	finished := make([]uint64, 0, len(e.txns))
	for i, t := range e.txns {
		if t.ok() {
			finished = append(finished, uint64(t.end)<<32|uint64(i))
		}
	}
	slices.Sort(finished)
	eachEdge := func(visit func(from, to int32, kind edgeKind)) (vertices int32) {
		for _, d := range e.dependencies {
			visit(e.vertexOf(d.from), e.vertexOf(d.to), d.kind)
		}
		processEdges(e.txns, visit)
		return realTimeEdges(e.txns, finished, g.txns+e.helpers, visit)
	}

	// The edges are listed twice, to count them and to place them, which saves holding them twice.
	starts := make([]int32, 2*g.txns+e.helpers+2)
	vertices := eachEdge(func(from, _ int32, _ edgeKind) { starts[from+2]++ })
	starts = starts[:vertices+2]
	for v := 2; v < len(starts); v++ {
		starts[v] += starts[v-1]
	}
	g.starts, g.edges = starts[:vertices+1], make([]edge, starts[vertices+1])
	eachEdge(func(from, to int32, kind edgeKind) {
		g.edges[starts[from+1]] = edge(to)<<kindBits | edge(kind)
		starts[from+1]++
	})
	return g
}

// processEdges puts each transaction after the last that its process committed.
func processEdges(txns []txn, visit func(from, to int32, kind edgeKind)) {
	last := map[int32]int32{}
	for i, t := range txns {
		if t.failed {
			continue
		}
		if before, known := last[t.process]; known {
			visit(before, int32(i), process)
		}
		if t.ok() {
			last[t.process] = int32(i)
		}
	}
}

// realTimeEdges puts each transaction after all that had committed when it began.
// It makes a chain of helper vertices, each of which stands for a moment: a
// transaction leads to the first moment after its end, and a moment leads to the
// transactions that begin at it. It returns the next free vertex.
func realTimeEdges(txns []txn, finished []uint64, free int32, visit func(from, to int32, kind edgeKind)) int32 {
	var moment int32 = none
	for i, t := range txns {
		if t.failed {
			continue
		}
		before := moment
		for ; len(finished) > 0 && int32(finished[0]>>32) < t.call; finished = finished[1:] {
			moment = free
			visit(int32(uint32(finished[0])), moment, realTime)
		}
		if moment != before {
			free++
			if before != none {
				visit(before, moment, onward)
			}
		}
		if moment != none {
			visit(moment, int32(i), onward)
		}
	}
	return free
}

// A view is the graph in which the cycles of one class are the only cycles. It
// walks over states. Under snapshot isolation each vertex has two, and the odd one
// means that it was entered by an rw edge. Otherwise a state is a vertex.
type view struct {
	*graph
	// kinds has a bit for each kind of edge that may be followed.
	kinds uint8
	// shift turns a state into its vertex.
	shift uint8
	// okOnly leaves out the transactions whose outcome is unknown. Where reads may
	// be dirty, having been read does not show that one committed.
	okOnly bool
}

func (g *graph) view(c class) view {
	v := view{graph: g, kinds: 1<<ww | 1<<wwUnread | 1<<onward, okOnly: c.strength == uncommitted}
	if c.strength >= committed {
		v.kinds |= 1 << wr
	}
	if c.strength >= snapshot {
		v.kinds |= 1 << rw
	}
	if c.strength >= snapshot && c.ordering == byRealTime {
		v.kinds |= 1 << rwRealTime
	}
	if c.strength == snapshot {
		v.shift = 1
	}
	v.kinds |= [...]uint8{byProcess: 1 << process, byRealTime: 1 << realTime}[c.ordering]
	return v
}

func (v view) states() int32 { return v.vertices() << v.shift }

// follow returns the state that an edge leads to, or none if it may not be taken.
func (v view) follow(state int32, e edge) int32 {
	kind := e.kind()
	switch {
	case v.kinds&(1<<kind) == 0, v.okOnly && e.target() < v.txns && !v.history.txns[e.target()].ok():
		return none
	case v.shift == 0:
		return e.target()
	case kind == onward:
		return e.target()<<1 | state&1
	case !kind.isRW():
		return e.target() << 1
	case state&1 == 1:
		return none
	}
	return e.target()<<1 | 1
}
