package membership

import (
	"time"

	"github.com/sunder-harness/sunder/history"
)

// node is what a slot runs now, and what was last heard from it.
type node struct {
	history.Identity
	// started is the Identity event that began the current boot.
	started history.Event
	// exit is the first Exit of the latest boot that has one.
	exit      history.Event
	hasServed bool
	serves    feed
	views     map[string]*feed
	// dropped holds, for each removed member, the index of the first view in
	// which this node no longer listed it.
	dropped map[drop]int
}

type drop struct {
	layer string
	entry *entry
}

func (n *node) running() bool { return n.exit.Exit == nil || n.exit.Exit.Boot < n.Boot }

// ranSince reports whether the current boot covers everything from t until now.
func (n *node) ranSince(t time.Duration) bool { return n.running() && n.started.Time <= t }

func (n *node) serving() bool { return n.serves.last.Serve != nil && n.serves.last.Serve.Error == "" }

func (n *node) become(e history.Event) {
	id := *e.Identity
	if id.Boot != n.Boot {
		n.started = e
		n.forget()
	}
	if id.Disk != n.Disk || conflict(id.ID, n.ID) {
		n.hasServed, n.dropped = false, map[drop]int{}
	}
	n.Identity = id
}

// forget discards the node's observations, when a boot, an exit or a heal has made them out of date.
func (n *node) forget() {
	n.serves = feed{}
	for _, f := range n.views {
		*f = feed{}
	}
}

// feed is one stream of observations: a node's views of a layer, or its requests.
type feed struct {
	// last is the latest event, and answer the latest that carries information. A failed view
	// carries none, but a failed request shows that the node does not serve.
	last, answer history.Event
	// before is the answer that preceded answer.
	before history.Event
	// count is the number of answers since steadySince, a time after which there has been no long gap.
	steadySince time.Duration
	count       int
}

func (f *feed) add(e history.Event, gap time.Duration) {
	f.last = e
	if e.View != nil && e.View.Error != "" {
		return
	}
	if f.count == 0 || e.Time-f.answer.Time > gap {
		f.steadySince, f.count = e.Time, 0
	}
	f.before, f.answer = f.answer, e
	f.count++
}

// minAnswers is the fewest answers on which a window is judged, so that a window hardly longer
// than a poll cannot pass on one or two.
const minAnswers = 3

// covers reports whether answers came steadily from one time to another.
func (f *feed) covers(from, to time.Duration) bool {
	return f.count >= minAnswers && f.steadySince <= from && f.answer.Time >= to
}

// longestGap is the silence after which something could have come and gone unseen.
func longestGap(r history.Rules) time.Duration { return max(r.Window/2, 4*r.Poll, time.Second) }
