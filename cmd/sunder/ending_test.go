package main

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
)

// brokenOutput fails every write.
type brokenOutput struct{ err error }

func (o brokenOutput) Write([]byte) (int, error) { return 0, o.err }

func TestAResultThatWasLostIsAnError(t *testing.T) {
	const stale = `{:process 0 :type :invoke :f :write :value 1} {:process 0 :type :ok :f :write :value 1}
{:process 0 :type :invoke :f :read} {:process 0 :type :ok :f :read :value 2}`
	for _, c := range []struct {
		line  string
		err   error
		code  int
		times int
	}{
		{"list", syscall.ENOSPC, 4, 1},
		{"--help", syscall.ENOSPC, 4, 1},
		{"schema system", syscall.ENOSPC, 4, 1},
		{"check testdata/healthy --json", syscall.ENOSPC, 4, 1},
		{"export testdata/healthy", syscall.ENOSPC, 4, 1},
		{"check -", syscall.ENOSPC, 1, 1},
		{"list", syscall.EPIPE, 0, 0},
	} {
		var errs strings.Builder
		code := program().Run(t.Context(), strings.Fields(c.line), strings.NewReader(stale), brokenOutput{c.err}, &errs)
		if code != c.code || strings.Count(errs.String(), c.err.Error()) != c.times {
			t.Errorf("sunder %s, with %v: exit %d, want %d: %s", c.line, c.err, code, c.code, &errs)
		}
	}
}

// interruptedStandIn is a runtime during whose first use the user presses Ctrl-C.
type interruptedStandIn struct {
	cluster.Runtime
	interrupt func()
}

func (r interruptedStandIn) Available(context.Context) error {
	r.interrupt()
	return errors.New("signal: killed")
}

func TestAnEarlyInterruptIsNotBlamedOnTheRuntime(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, line := range []string{"run etcd", "campaign etcd --seeds 1", "doctor"} {
		ctx, interrupt := context.WithCancel(t.Context())
		p := program()
		p.Runtimes = []cluster.Runtime{interruptedStandIn{local.New(), interrupt}}
		var out strings.Builder
		if code := p.Run(ctx, strings.Fields(line), nil, &out, &out); code != 3 || out.String() != "sunder: interrupted\n" {
			t.Errorf("sunder %s: exit %d: %s", line, code, &out)
		}
		interrupt()
	}
}
