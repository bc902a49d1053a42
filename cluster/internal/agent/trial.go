//go:build linux

package agent

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/tracer"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// try has a reader of the clock pass a breakpoint, which takes all that the tracer asks of the kernel.
func (p *points) try(wire.None) error {
	reader, err := startReader(func(path string, argv []string, attr *syscall.ProcAttr) (*child, error) {
		return p.spawn("", path, argv, attr, nil)
	})
	if err != nil {
		return fmt.Errorf("start a process to try a breakpoint in: %w", err)
	}
	defer reader.close()

	b := tracer.NewBreakpoint(wire.Breakpoint{Point: "printTime", Nth: math.MaxInt})
	p.mu.Lock()
	err = p.tracer.BindOwn(b, reflect.ValueOf(printTime).Pointer())
	if err == nil {
		err = p.tracer.Arm(reader.child.traced, b)
	}
	p.mu.Unlock()
	if err != nil {
		return err
	}
	discard(reader.input)
	_, err = reader.next()

	p.mu.Lock()
	defer p.mu.Unlock()
	p.tracer.Disarm(b)
	if progress, _ := b.Progress(); err != nil || progress.Hits == 0 {
		return errors.Join(fmt.Errorf("%w: a process did not stop at one and go on", wire.ErrUntraceable), err)
	}
	return nil
}
