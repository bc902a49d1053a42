package driver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/internal/dns"
	"github.com/sunder-harness/sunder/workloads"
)

// Config says how to run a driver.
type Config struct {
	Command []string
	Dir     string
	// Env adds to this process's variables, of which it does not get sunder's own.
	Env []string
	// Names returns the table from which its DNS queries are answered. It may be nil.
	Names func() dns.Table
	// Ports are those that it may connect to, through Dial.
	Ports []uint16
	Dial  func(context.Context, netip.AddrPort) (net.Conn, error)
	// Direct is for a controller in a container on the nodes' network, which may
	// make no namespace and needs none. The driver then connects by itself.
	Direct bool
	// Patience is how long past a request's time-out it may stay silent.
	Patience time.Duration
	// Broke is told, once, that it crashed, hung or printed something else than
	// an answer. The error ends with its standard error.
	Broke func(error)
}

// Driver is one process, which starts at the first request and takes one at a time.
type Driver struct {
	Config
	jobs chan job
	// life ends when the driver breaks or is closed.
	life context.Context
	end  context.CancelCauseFunc
	work sync.WaitGroup
}

type job struct {
	request  Request
	deadline time.Time
	reply    chan reply
}

// New returns a driver that must be closed.
func New(c Config) *Driver {
	d := &Driver{Config: c, jobs: make(chan job)}
	d.life, d.end = context.WithCancelCause(context.Background())
	d.work.Go(func() {
		if err := d.run(); d.life.Err() == nil {
			// In this order, so that the run is over before anyone sees a request fail.
			d.Broke(err)
			d.end(err)
		}
	})
	return d
}

// Close kills the process.
func (d *Driver) Close() {
	d.end(net.ErrClosed)
	d.work.Wait()
}

// Ask sends a request, and returns its answer. The context
// must have a deadline. An answer that comes after it is dropped, and until then
// further requests wait unsent.
func (d *Driver) Ask(ctx context.Context, r Request) (Answer, error) {
	deadline, _ := ctx.Deadline()
	j := job{r, deadline, make(chan reply, 1)}
	select {
	case d.jobs <- j:
	case <-ctx.Done():
		return Answer{}, workloads.Definite(errors.New("not sent: the driver was still busy"))
	case <-d.life.Done():
		return Answer{}, workloads.Definite(fmt.Errorf("not sent: %w", context.Cause(d.life)))
	}
	select {
	case answer := <-j.reply:
		return answer.result()
	case <-ctx.Done():
		return Answer{}, ctx.Err()
	case <-d.life.Done():
		return Answer{}, context.Cause(d.life)
	}
}

// run feeds the process until it breaks or is closed.
func (d *Driver) run() error {
	p, err := start(d.life, d.Config)
	if err != nil {
		return fmt.Errorf("start the driver: %w", err)
	}
	for id := int64(1); err == nil; id++ {
		select {
		case j := <-d.jobs:
			j.request.ID = id
			err = d.exchange(p, j)
		case line, open := <-p.lines:
			err = errSilent
			if open {
				err = fmt.Errorf("printed %.200q when nothing was asked", line)
			}
		case <-d.life.Done():
			err = net.ErrClosed
		}
	}
	return p.stop(err)
}

func (d *Driver) exchange(p *process, j job) error {
	// Never 0, which to a socket library means no time-out, or no waiting.
	timeout := max(time.Until(j.deadline), time.Millisecond)
	j.request.Timeout = timeout.Round(time.Millisecond).Seconds()
	line, _ := json.Marshal(j.request) // plain data cannot fail
	limit := time.Now().Add(timeout + d.Patience)
	// A driver that does not read shows below, by its exit or its silence.
	_ = p.stdin.SetWriteDeadline(limit)
	_, _ = p.stdin.Write(append(line, '\n'))
	select {
	case line, open := <-p.lines:
		if !open {
			return fmt.Errorf("%w during %q", errSilent, j.request.F)
		}
		answer, err := parseReply(line, j.request.ID)
		if err == nil {
			j.reply <- answer
		}
		return err
	case <-time.After(time.Until(limit)):
		return fmt.Errorf("hangs: %v past its time-out, %q has no answer (give its sockets the request's timeout, and flush each line)", d.Patience, j.request.F)
	case <-d.life.Done():
		return net.ErrClosed
	}
}
