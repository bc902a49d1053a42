//go:build linux

package agent

import (
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

// ReaderRole is the role of a process that tells the agent what its clock says.
const ReaderRole = "read-clock"

// readerTimeout is reached only if the reader is stuck.
const readerTimeout = time.Minute

// ReadClock plays ReaderRole: it prints the time, and again when its input ends.
func ReadClock() error {
	printTime()
	_, err := io.Copy(io.Discard, os.Stdin)
	printTime()
	return err
}

// printTime has a body of its own, in which the agent tries a breakpoint.
//
//go:noinline
func printTime() { fmt.Println(time.Now().UnixNano()) }

// reader is the agent's end of such a process.
type reader struct {
	child         *child
	input, output *os.File
}

// startReader returns when the process is up.
func startReader(spawn func(string, []string, *syscall.ProcAttr) (*child, error)) (*reader, error) {
	self, err := selfAs(ReaderRole)
	if err != nil {
		return nil, err
	}
	stdin, input, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer discard(stdin)
	output, stdout, err := os.Pipe()
	if err != nil {
		discard(input)
		return nil, err
	}
	r := &reader{input: input, output: output}
	r.child, err = spawn(self.Path, self.Argv, &syscall.ProcAttr{Env: self.Env, Files: []uintptr{stdin.Fd(), stdout.Fd(), stdout.Fd()}})
	discard(stdout)
	if err == nil {
		_, err = r.next()
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *reader) next() (time.Time, error) {
	var nanoseconds int64
	err := r.output.SetReadDeadline(time.Now().Add(readerTimeout))
	if err == nil {
		_, err = fmt.Fscanln(r.output, &nanoseconds)
	}
	return time.Unix(0, nanoseconds), err
}

// confirm has the process read its clock between two readings of the true one,
// which bound its offset. It returns their middle, or an error if they rule out the one wanted.
func (r *reader) confirm(want time.Duration) (time.Duration, error) {
	before := time.Now()
	discard(r.input)
	read, err := r.next()
	if err != nil {
		return 0, fmt.Errorf("have a process read the clock: %w", err)
	}
	most, least := read.Sub(before), time.Until(read)
	if want < least || want > most {
		return 0, fmt.Errorf("a process reads the clock %v off, and not %v", most, want)
	}
	return least + (most-least)/2, nil
}

func (r *reader) close() {
	discard(r.input)
	discard(r.output)
}
