package isolation

import (
	"context"
	"slices"
)

// An analysis has all that is needed to judge a history at any level.
type analysis struct {
	*evidence
	// cyclic lists the classes that have a cycle of their own: one that avoids the
	// transactions on cycles of the classes within them. The lesser come first.
	cyclic []cyclicClass
}

type cyclicClass struct {
	class
	components int
	// witness is set only if the level that was asked for forbids the class.
	witness []link
}

func analyze(ctx context.Context, h *History, asked Level) (*analysis, error) {
	e, err := examine(ctx, h)
	if err != nil {
		return nil, err
	}
	a, g := &analysis{evidence: e}, newGraph(e)
	var finder componentFinder
	// Every cycle lies within a component of the whole graph, so a valid history needs this pass alone.
	whole := finder.find(g.view(class{serializable, byRealTime}), nil)
	if whole.count == 0 {
		return a, nil
	}
	outer, within := slices.Clone(whole.of), make([]int32, len(whole.of))
	// onCycle has, for each transaction, a bit for each class in which it was found on a cycle.
	onCycle := make([]uint16, g.txns)
	for o := unordered; o <= byRealTime; o++ {
		for s := uncommitted; s <= serializable; s++ {
			if ctx.Err() != nil {
				return nil, ctx.Err()
			}
			c := cyclicClass{class: class{s, o}}
			// Another cycle changes no verdict. It is worth showing only if it is
			// forbidden, and is more than a known kind with an ordering added.
			if a.hasCycle(c.class) && !asked.includes(c.class) || o != unordered && a.hasCycle(class{s, unordered}) {
				continue
			}
			copy(within, outer)
			lesser := a.classesWithin(c.class)
			for txn, classes := range onCycle {
				if classes&lesser != 0 {
					within[txn] = 0
				}
			}
			v := g.view(c.class)
			found := finder.find(v, within)
			if found.count == 0 {
				continue
			}
			for state, component := range found.of[:g.txns<<v.shift] {
				if component != 0 {
					onCycle[state>>v.shift] |= 1 << len(a.cyclic)
				}
			}
			if asked.includes(c.class) {
				c.components, c.witness = int(found.count), shortCycle(v, found)
			}
			a.cyclic = append(a.cyclic, c)
		}
	}
	return a, nil
}

// classesWithin has a bit for each entry of cyclic that a class includes.
func (a *analysis) classesWithin(c class) (bits uint16) {
	for i, found := range a.cyclic {
		if c.includes(found.class) {
			bits |= 1 << i
		}
	}
	return bits
}

func (a *analysis) hasCycle(c class) bool { return a.classesWithin(c) != 0 }

func (a *analysis) satisfies(l Level) bool {
	for kind, found := range a.anomalies {
		if found.count > 0 && l.forbids(anomalyKind(kind)) {
			return false
		}
	}
	return !a.hasCycle(l.class) && a.canBreak(l)
}

// canBreak is false where the model shows nothing that the level forbids.
func (a *analysis) canBreak(l Level) bool { return a.model == Lists || l.strength > uncommitted }
