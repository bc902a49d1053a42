package nodes

import (
	"slices"

	"github.com/sunder-harness/sunder/internal/text"
)

// List is a list of nodes. Its methods return new lists, and leave the receiver unchanged.
type List []*Node

// Where keeps the nodes whose state passes the test.
func (l List) Where(test func(State) bool) List {
	return slices.DeleteFunc(slices.Clone(l), func(nd *Node) bool { return !test(nd.State()) })
}

// Without leaves the others out.
func (l List) Without(others ...*Node) List {
	return slices.DeleteFunc(slices.Clone(l), func(nd *Node) bool { return slices.Contains(others, nd) })
}

// Slots returns the names of the slots.
func (l List) Slots() []string {
	names := make([]string, len(l))
	for i, nd := range l {
		names[i] = nd.Slot
	}
	return names
}

// String joins the names as a sentence does: "n1, n2 and n3".
func (l List) String() string { return text.List(l.Slots()) }
