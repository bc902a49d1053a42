package isolation

// anomalyKind is an anomaly that shows without a cycle. The worst come first.
type anomalyKind uint8

const (
	unwrittenElement anomalyKind = iota
	duplicateElements
	abortedRead
	dirtyUpdate
	intermediateRead
	futureRead
	incompatibleOrder
	lostUpdate
	internal
)

// anomalyKinds has Elle's names. Elle has none for an element that nobody
// appended, on which it throws an exception.
var anomalyKinds = [...]struct {
	name          string
	forbiddenFrom strength
}{
	unwrittenElement:  {"unwritten-element", uncommitted},
	duplicateElements: {"duplicate-elements", uncommitted},
	abortedRead:       {"G1a", committed},
	dirtyUpdate:       {"dirty-update", committed},
	intermediateRead:  {"G1b", committed},
	futureRead:        {"future-read", committed},
	incompatibleOrder: {"incompatible-order", committed},
	lostUpdate:        {"lost-update", snapshot},
	internal:          {"internal", snapshot},
}

// An example is one occurrence of an anomaly: the read that shows it, and up to
// two other operations. What those are depends on the kind; see explainExample.
type example struct {
	read, other, third int32
	// position is that of the element in the read's list, where one is to blame.
	position int32
}

// anomalies keeps the earliest example of each kind, and counts the rest.
type anomalies [len(anomalyKinds)]struct {
	first example
	count int
}

func (as *anomalies) add(kind anomalyKind, e example) {
	a := &as[kind]
	if a.count == 0 || e.read < a.first.read {
		a.first = e
	}
	a.count++
}
