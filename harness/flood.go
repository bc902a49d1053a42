package harness

import (
	"fmt"
	"time"
)

// A node floods its log if it writes floodBytes within floodSpell. That is all
// that its files keep. The agent makes such a server wait for its output to be
// read, so a deadline that it then missed might be sunder's doing.
const (
	floodBytes = 64 << 20
	floodSpell = time.Minute
	// lineCost is the stamp that the file adds, so that empty lines count too.
	lineCost = 13
)

// unlessFlooded hands each line on, and ends the run when a node floods its log.
func (r *run) unlessFlooded(write func(node, process string, line []byte)) func(node, process string, line []byte) {
	// A node's lines come from one goroutine.
	floods := map[string]*flood{}
	for _, node := range r.layout.Names() {
		floods[node] = &flood{}
	}
	return func(node, process string, line []byte) {
		write(node, process, line)
		if err := floods[node].add(r.log.Now(), node, process, line); err != nil {
			r.abort(err)
		}
	}
}

// flood meters one node's output.
type flood struct {
	since time.Duration
	bytes int
}

// add takes a line, and returns an error if that makes a flood.
func (f *flood) add(now time.Duration, node, process string, line []byte) error {
	if f.bytes == 0 || now-f.since > floodSpell {
		*f = flood{since: now}
	}
	f.bytes += len(line) + lineCost
	if f.bytes < floodBytes {
		return nil
	}
	f.bytes = 0
	return fmt.Errorf("%s on %s floods its log, with %d MiB in %.0f s: see what it repeats in nodes/%[2]s, or lower its log level",
		process, node, floodBytes>>20, (now - f.since).Seconds())
}
