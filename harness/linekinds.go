package harness

import (
	"maps"
	"slices"
	"sync"

	"github.com/sunder-harness/sunder/internal/crash"
	"github.com/sunder-harness/sunder/internal/fingerprint"
)

// These bound the work and the memory that a talkative server costs a try.
const (
	mostLinesRead = 50_000
	mostLineKinds = 1000
)

// lineKinds collects the kinds of line that servers log.
type lineKinds struct {
	mu    sync.Mutex
	read  int
	kinds map[string]bool
}

// noting hands each line on, and notes its kind.
func (l *lineKinds) noting(write func(node, process string, line []byte)) func(node, process string, line []byte) {
	l.kinds = map[string]bool{}
	return func(node, process string, line []byte) {
		write(node, process, line)
		l.mu.Lock()
		defer l.mu.Unlock()
		l.read++
		if l.read > mostLinesRead || len(l.kinds) == mostLineKinds {
			return
		}
		if kind := fingerprint.Message(crash.Words(string(line[:min(len(line), longestCrashLine)]))); kind != "" {
			l.kinds[kind] = true
		}
	}
}

func (l *lineKinds) list() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Sorted(maps.Keys(l.kinds))
}
