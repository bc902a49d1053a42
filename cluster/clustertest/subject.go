//go:build linux

package clustertest

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A subject stands in for a server that takes breakpoints. It reads lines of a
// verb and a number, obeys each on the connection's own goroutine or thread, and
// answers "y" if all its results were right. testdata/subject.c is another.
//
//	work N     calls subjectWork N times
//	thread N   does that on a new thread
//	exec N     does that in a new process
//	rare N     calls subjectRare
//	collect N  collects garbage, in Go only

// subject takes a port.
func subject(args []string) error {
	subjectStart()
	listener, err := net.Listen("tcp4", ":"+args[0])
	if err != nil {
		return err
	}
	go accept(listener, func(conn net.Conn) {
		for {
			var (
				verb string
				n    int
			)
			if _, err := fmt.Fscanln(conn, &verb, &n); err != nil {
				return
			}
			_, _ = io.WriteString(conn, map[bool]string{true: "y", false: "n"}[obey(verb, n)])
		}
	})
	return idle(nil)
}

func obey(verb string, n int) bool {
	switch verb {
	case "work":
		return work(n)
	case "thread":
		ok := make(chan bool)
		go func() {
			// The thread ends with the goroutine, so the runtime must make another.
			goruntime.LockOSThread()
			ok <- work(n)
		}()
		return <-ok
	case "exec":
		return exec.Command(puppetProgram, "work", strconv.Itoa(n)).Run() == nil
	case "rare":
		return subjectRare(n) == n+1
	case "collect":
		goruntime.GC()
		return true
	}
	return false
}

func workOnce(args []string) error {
	if !work(number(args[0])) {
		return os.ErrInvalid
	}
	return nil
}

func work(n int) bool {
	for i := range n {
		want := strconv.Itoa(i)
		if i%3 == 0 {
			want = strconv.Itoa(-i)
		}
		if subjectWork(i) != want {
			return false
		}
	}
	return time.Now().Unix() > 0
}

// subjectWork has a stack check, two returns, and an inlined copy before each.
//
//go:noinline
func subjectWork(i int) string {
	if i%3 == 0 {
		return subjectInlined(-i)
	}
	return subjectInlined(i)
}

func subjectInlined(i int) string { return strconv.FormatInt(int64(i), 10) }

//go:noinline
func subjectRare(i int) int { return i + 1 }

//go:noinline
func subjectStart() {}

// countTraced prints how many of the node's threads have a tracer.
func countTraced([]string) error {
	threads, err := filepath.Glob("/proc/[0-9]*/task/*/status")
	traced := 0
	for _, thread := range threads {
		status, err := os.ReadFile(thread)
		if err == nil && !strings.Contains(string(status), "\nTracerPid:\t0\n") {
			traced++
		}
	}
	fmt.Print(traced)
	return err
}

// order is a request to a subject that has been sent.
type order struct{ net.Conn }

func (n *node) order(ctx context.Context, verb string, count int) (order, error) {
	conn, err := n.Dial(ctx, n.at(mainPort))
	if err != nil {
		return order{}, err
	}
	_, err = fmt.Fprintln(conn, verb, count)
	return order{conn}, err
}

// answer waits for the subject to say that it has obeyed.
func (o order) answer(timeout time.Duration) error {
	_ = o.SetReadDeadline(time.Now().Add(timeout))
	var answer [1]byte
	if _, err := io.ReadFull(o, answer[:]); err != nil {
		return err
	}
	if answer[0] != 'y' {
		return fmt.Errorf("the subject's results were wrong: it said %q", answer)
	}
	return nil
}

// command returns once the subject has obeyed.
func (n *node) command(ctx context.Context, verb string, count int) error {
	o, err := n.order(ctx, verb, count)
	if err != nil {
		return err
	}
	defer discard(o)
	return o.answer(patience)
}

// begin sends a request, and does not wait for the answer.
func (n *node) begin(t *testing.T, verb string, count int) order {
	t.Helper()
	o, err := n.order(t.Context(), verb, count)
	must(t, err)
	t.Cleanup(func() { discard(o) })
	return o
}
