//go:build linux

package agent

import (
	"sync"
	"time"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const (
	// backlog bounds the queue at 8 MiB of the longest lines. When it is full, a
	// server waits for its output to be read, as it would for a slow disk.
	backlog = 128
	// flushTimeout bounds the wait for the last events to leave.
	flushTimeout = time.Second
)

// events is the ordered queue of reports to the controller.
type events struct {
	queue chan wire.Event
	// ending is closed to make the queued events the last, and ended once no more are sent.
	ending, ended chan struct{}
	once          sync.Once
}

func newEvents() *events {
	return &events{queue: make(chan wire.Event, backlog), ending: make(chan struct{}), ended: make(chan struct{})}
}

// report queues an event, or discards it if the controller has gone.
func (e *events) report(event wire.Event) {
	select {
	case e.queue <- event:
	case <-e.ended:
	}
}

func (e *events) forward(conn *wire.Conn) {
	defer close(e.ended)
	defer conn.Abort()
	for {
		select {
		case event := <-e.queue:
			if e.sendBatch(conn, event) != nil {
				return
			}
		case <-e.ending:
			if len(e.queue) > 0 {
				_ = e.sendBatch(conn, <-e.queue)
			}
			return
		}
	}
}

// sendBatch sends first and whatever is queued behind it at this moment.
func (e *events) sendBatch(conn *wire.Conn, first wire.Event) error {
	if err := wire.Queue(conn, first); err != nil {
		return err
	}
	for range len(e.queue) {
		if err := wire.Queue(conn, <-e.queue); err != nil {
			return err
		}
	}
	return conn.Flush()
}

// end sends what is queued and closes the stream of events.
func (e *events) end() {
	e.once.Do(func() { close(e.ending) })
	select {
	case <-e.ended:
	case <-time.After(flushTimeout):
	}
}
