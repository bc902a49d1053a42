//go:build linux

package agent

import (
	"context"
	"io"
	"sync"
	"syscall"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// run runs a command to its end, or to that of ctx.
func (s *supervisor) run(ctx context.Context, spec wire.Process) (wire.Output, error) {
	// A name would make it a server, which faults are aimed at.
	spec.Name = ""
	stdout, stdoutInput, err := newPipe()
	if err != nil {
		return wire.Output{}, err
	}
	defer discard(stdoutInput)
	stderr, stderrInput, err := newPipe()
	if err != nil {
		discard(stdout)
		return wire.Output{}, err
	}
	defer discard(stderrInput)
	c, err := s.launcher.launch(spec, stdoutInput, stderrInput)
	if err != nil {
		discard(stdout)
		discard(stderr)
		return wire.Output{}, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.launcher.signal(c, syscall.SIGKILL) })()

	var (
		output  wire.Output
		readers sync.WaitGroup
	)
	readers.Go(func() { stdout.follow(c, func(r io.Reader) { output.Stdout = head(r) }) })
	readers.Go(func() { stderr.follow(c, func(r io.Reader) { output.Stderr = head(r) }) })
	readers.Wait()
	output.Code = c.status.ExitStatus()
	return output, nil
}

// head reads r to its end and returns the beginning.
func head(r io.Reader) []byte {
	kept, _ := io.ReadAll(io.LimitReader(r, wire.MaxOutput))
	_, _ = io.Copy(io.Discard, r)
	return kept
}
