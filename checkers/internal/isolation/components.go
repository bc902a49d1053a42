package isolation

// components are the strongly connected components of a view that have a cycle.
type components struct {
	// of numbers each state's component from 1. It is 0 for a state on no cycle.
	of    []int32
	count int32
}

// A componentFinder runs Tarjan's algorithm with a stack of its own, since paths
// are as long as the history. It keeps its memory from one view to the next.
type componentFinder struct {
	// low is 0 for a state not yet visited, and closed for one whose component is known.
	low   []int32
	open  []int32
	path  []frame
	found components
}

const closed = 1<<31 - 1

type frame struct {
	state, number int32
	// edge is the next one to try.
	edge int32
}

// find returns the components, which last until the next call. If outer is not
// nil, it numbers the vertices by the components of a graph that includes the
// view, and only edges within those are looked at. A vertex numbered 0 is left out.
func (f *componentFinder) find(v view, outer []int32) components {
	f.low, f.found = zeroed(f.low, v.states()), components{of: zeroed(f.found.of, v.states())}
	var visited int32
	enter := func(state int32) {
		visited++
		f.low[state], f.open = visited, append(f.open, state)
		f.path = append(f.path, frame{state, visited, v.starts[state>>v.shift]})
	}
	// Most edges point forward in time, so starting from the end keeps paths short.
	for root := v.txns<<v.shift - 1; root >= 0; root-- {
		if f.low[root] != 0 || outer != nil && outer[root>>v.shift] == 0 {
			continue
		}
		enter(root)
		for len(f.path) > 0 {
			if next := f.advance(v, outer); next != none {
				enter(next)
			} else {
				f.leave()
			}
		}
	}
	return f.found
}

// advance returns the next unvisited successor of the state at the end of the path, or none.
func (f *componentFinder) advance(v view, outer []int32) int32 {
	top := &f.path[len(f.path)-1]
	vertex := top.state >> v.shift
	for end := v.starts[vertex+1]; top.edge < end; {
		e := v.edges[top.edge]
		top.edge++
		next := v.follow(top.state, e)
		switch {
		case next == none || outer != nil && outer[e.target()] != outer[vertex]:
		case f.low[next] == 0:
			return next
		default:
			f.low[top.state] = min(f.low[top.state], f.low[next])
		}
	}
	return none
}

// leave takes the last state off the path, and closes its component if it is the root of one.
func (f *componentFinder) leave() {
	top := f.path[len(f.path)-1]
	f.path = f.path[:len(f.path)-1]
	if f.low[top.state] < top.number {
		parent := f.path[len(f.path)-1].state
		f.low[parent] = min(f.low[parent], f.low[top.state])
		return
	}
	// No edge leads from a vertex to itself, so a component of one has no cycle.
	var number int32
	if f.open[len(f.open)-1] != top.state {
		f.found.count++
		number = f.found.count
	}
	for state := int32(none); state != top.state; {
		state, f.open = f.open[len(f.open)-1], f.open[:len(f.open)-1]
		f.low[state], f.found.of[state] = closed, number
	}
}

// zeroed returns n zeros, in the memory of s if that is enough.
func zeroed(s []int32, n int32) []int32 {
	if cap(s) < int(n) {
		return make([]int32, n)
	}
	clear(s[:n])
	return s[:n]
}
