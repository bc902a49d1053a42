package revisions

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// log is what clients have learned of the store's edits. It has gaps where a
// request timed out and nobody saw its effect.
type log struct {
	// edits and each list of byKey are in the order of revisions.
	edits []fact
	byKey map[string][]fact

	known map[history.Edit]*ops.Op
	// authors holds the request that wrote each value, and doubtful the deletes
	// of each key whose outcome is unknown.
	authors  map[pair]*ops.Op
	doubtful map[string][]*ops.Op
	// places holds the revision of each request, and owners the reverse.
	places map[*ops.Op]place
	owners map[int64]*ops.Op
}

type pair struct{ key, value string }

// A fact is an edit, and the operation whose answer told of it.
type fact struct {
	history.Edit
	source *ops.Op
}

type place struct {
	revision int64
	source   *ops.Op
}

// A contradiction is an answer that no one log of edits can explain.
type contradiction struct {
	by            *ops.Op
	kind, summary string
	witness       []ops.Cited
}

func newLog(all []*ops.Op) (*log, error) {
	l := &log{
		byKey: map[string][]fact{}, known: map[history.Edit]*ops.Op{},
		authors: map[pair]*ops.Op{}, doubtful: map[string][]*ops.Op{},
		places: map[*ops.Op]place{}, owners: map[int64]*ops.Op{},
	}
	for _, op := range all {
		for _, p := range op.Parts {
			switch written := (pair{p.Key, p.Value}); {
			case p.F == history.Write && (p.Value == "" || l.authors[written] != nil):
				return nil, fmt.Errorf("event %d writes a value that is empty or not unique", op.Call)
			case p.F == history.Write:
				l.authors[written] = op
			case p.F == history.Delete && op.Return == ops.Never:
				l.doubtful[p.Key] = append(l.doubtful[p.Key], op)
			}
		}
	}
	return l, nil
}

// learn fills the log, and returns the first contradiction. Acknowledgements
// come first and deletes last, so that each is held against the most that is known.
func (l *log) learn(all []*ops.Op) *contradiction {
	var acknowledged, puts, deletes []fact
	for _, op := range all {
		if !op.OK() {
			continue
		}
		if changed(op) {
			acknowledged = append(acknowledged, fact{history.Edit{Revision: op.Revision}, op})
		}
		for _, e := range shown(op) {
			if e.Value == "" {
				deletes = append(deletes, fact{e, op})
			} else {
				puts = append(puts, fact{e, op})
			}
		}
	}
	// A refused write that took effect is the cause of any conflict that follows.
	if c := cmp.Or(
		first(puts, l.vouch),
		first(acknowledged, func(f fact) *contradiction { return l.place(f.source, f) }),
		first(puts, func(f fact) *contradiction { return l.place(l.authors[pair{f.Key, f.Value}], f) }),
		first(deletes, l.delete),
	); c != nil {
		return c
	}
	for _, e := range slices.SortedFunc(maps.Keys(l.known), func(a, b history.Edit) int {
		return cmp.Or(cmp.Compare(a.Revision, b.Revision), cmp.Compare(a.Key, b.Key))
	}) {
		f := fact{e, l.known[e]}
		l.edits, l.byKey[e.Key] = append(l.edits, f), append(l.byKey[e.Key], f)
	}
	return nil
}

func first(facts []fact, test func(fact) *contradiction) *contradiction {
	for _, f := range facts {
		if c := test(f); c != nil {
			return c
		}
	}
	return nil
}

// changed reports whether an operation that ended OK made a revision.
func changed(op *ops.Op) bool {
	return !op.Void() && slices.ContainsFunc(op.Parts, func(p history.Part) bool { return p.F == history.Write || p.Deleted })
}

// shown lists the edits that an answer tells of, beside its own. The value that
// refused a check comes without its revision.
func shown(op *ops.Op) []history.Edit {
	edits := slices.Clip(op.Edits)
	for _, p := range op.Parts {
		switch {
		case p.F == history.Read && p.Value != "":
			edits = append(edits, history.Edit{Revision: p.Written, Key: p.Key, Value: p.Value})
		case p.F == history.Check && op.Refused && op.Found != "":
			edits = append(edits, history.Edit{Key: p.Key, Value: op.Found})
		}
	}
	return edits
}

// vouch checks that a value which was seen could have been written.
func (l *log) vouch(f fact) *contradiction {
	switch author := l.authors[pair{f.Key, f.Value}]; {
	case author == nil || f.source.Before(author):
		return contradict(f, "unwritten-value", "nobody had written that")
	case author.Void():
		return contradict(f, "refused-write", fmt.Sprintf("the store had turned down that write by %s: %s", author.Who(), refusal(author)), cite(author))
	}
	return nil
}

// place notes that the author took effect at the fact's revision, all at once.
func (l *log) place(author *ops.Op, f fact) *contradiction {
	if author == nil || f.Revision == 0 {
		return nil
	}
	if was, ok := l.places[author]; ok {
		if was.revision == f.Revision {
			return nil
		}
		return contradict(f, "revision-conflict", fmt.Sprintf("%s was told that the same request made revision %d", was.source.Who(), was.revision), l.citePlace(author))
	}
	if owner := l.owners[f.Revision]; owner != nil {
		return l.taken(f, owner)
	}
	l.places[author], l.owners[f.Revision] = place{f.Revision, f.source}, author
	for _, p := range author.Parts {
		if p.F == history.Write || p.Deleted {
			l.known[history.Edit{Revision: f.Revision, Key: p.Key, Value: p.Value}] = f.source
		}
	}
	return nil
}

// delete notes a delete that a watch delivered. Unlike a put, it does not tell
// which request it came from.
func (l *log) delete(f fact) *contradiction {
	switch owner := l.owners[f.Revision]; {
	case l.known[f.Edit] != nil:
		return nil
	case owner != nil && !slices.Contains(l.doubtful[f.Key], owner):
		return l.taken(f, owner)
	case owner == nil && !l.mayBeDeleted(f.Key, f.Revision, f.Revision, f.source):
		return contradict(f, "unexpected-delete", "no request can have done that")
	}
	l.known[f.Edit] = f.source
	return nil
}

func (l *log) taken(f fact, owner *ops.Op) *contradiction {
	return contradict(f, "revision-conflict", fmt.Sprintf("%s was told that this revision was %s", l.places[owner].source.Who(), describe(owner)), l.citePlace(owner))
}

// mayBeDeleted reports whether a delete that timed out may have landed unseen
// within a range of revisions, and before an operation returned.
func (l *log) mayBeDeleted(key string, from, to int64, by *ops.Op) bool {
	return slices.ContainsFunc(l.doubtful[key], func(op *ops.Op) bool {
		if at, placed := l.places[op]; placed {
			return from <= at.revision && at.revision <= to
		}
		return !by.Before(op)
	})
}

// latest returns the last known edit of a key up to a revision.
func (l *log) latest(key string, revision int64) (fact, bool) {
	facts := l.byKey[key]
	if n := sort.Search(len(facts), func(i int) bool { return facts[i].Revision > revision }); n > 0 {
		return facts[n-1], true
	}
	return fact{}, false
}

// between returns the known edits from one revision to another, both included.
func (l *log) between(from, to int64) []fact {
	rest := l.edits[sort.Search(len(l.edits), func(i int) bool { return l.edits[i].Revision >= from }):]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Revision > to })]
}
