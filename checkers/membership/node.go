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

// forget discards observations that no longer speak for the node.
func (n *node) forget() {
	n.serves = feed{}
	for _, f := range n.views {
		*f = feed{}
	}
}

// feed is one stream of observations: a node's views of a layer, or its requests.
type feed struct {
	// last is the latest event, and answer the latest that says something. A
	// failed view says nothing, but a failed request does.
	last, answer history.Event
	// before is the answer before that one.
	before history.Event
	// count answers have come since the time steady, with no long gap.
	steady time.Duration
	count  int
}

func (f *feed) add(e history.Event, gap time.Duration) {
	f.last = e
	if e.View != nil && e.View.Error != "" {
		return
	}
	if f.count == 0 || e.Time-f.answer.Time > gap {
		f.steady, f.count = e.Time, 0
	}
	f.before, f.answer = f.answer, e
	f.count++
}

// minAnswers keeps a window that is hardly longer than a poll from passing on a glimpse.
const minAnswers = 3

// covers reports whether answers came steadily from one time to another.
func (f *feed) covers(from, to time.Duration) bool {
	return f.count >= minAnswers && f.steady <= from && f.answer.Time >= to
}

// longestGap is the silence after which something could have come and gone unseen.
func longestGap(r history.Rules) time.Duration { return max(r.Window/2, 4*r.Poll, time.Second) }
