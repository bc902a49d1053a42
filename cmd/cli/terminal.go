package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/internal/text"
)

// terminal keeps a live status line from tangling with other output. Where
// standard error is not a terminal, there is no such line.
type terminal struct {
	stdout *output
	stderr io.Writer
	// width returns 0 if there is no terminal.
	width func() int

	mu     sync.Mutex
	status bool
}

// output is standard output. It remembers the first failed write, so that a result that was
// lost does not end in exit 0.
type output struct {
	to  io.Writer
	err error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	// A reader that has gone, as head does, has had all that it wanted.
	if o.err == nil && !errors.Is(err, syscall.EPIPE) {
		o.err = err
	}
	return n, err
}

func newTerminal(stdout, stderr io.Writer) *terminal {
	t := &terminal{stdout: &output{to: stdout}, stderr: stderr, width: func() int { return 0 }}
	if f, ok := stderr.(*os.File); ok && os.Getenv("CI") == "" && os.Getenv("TERM") != "dumb" {
		t.width = func() int {
			width, _, _ := term.GetSize(int(f.Fd()))
			return width
		}
	}
	return t
}

func (t *terminal) write(w io.Writer, text string, isStatus bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.status {
		fmt.Fprint(t.stderr, "\r\x1b[K")
	}
	t.status = isStatus
	fmt.Fprint(w, text)
}

// print writes results, which the caller has made printable.
func (t *terminal) print(text string) { t.write(t.stdout, text, false) }

// say writes lines to standard error.
func (t *terminal) say(text string) { t.write(t.stderr, indented("", text), false) }

// Write lets a log share standard error with the status line.
func (t *terminal) Write(p []byte) (int, error) {
	t.write(t.stderr, string(p), false)
	return len(p), nil
}

// indented returns the lines, made safe for a terminal, each with its newline.
func indented(indent, lines string) string {
	var b strings.Builder
	for line := range strings.Lines(lines) {
		b.WriteString(indent + text.Printable(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return b.String()
}

// progress shows how one run is going. A label tells several runs apart.
func (t *terminal) progress(label string) func(harness.Progress) {
	return func(p harness.Progress) {
		clock := fmt.Sprintf("%s%6.1f s  ", label, p.Elapsed.Seconds())
		switch {
		case p.Phase == "":
			t.say(label + p.News)
			return
		case p.News != "":
			t.say(clock + p.News)
		}
		if width := t.width(); width > 0 {
			line := fmt.Sprintf("%s[%s] %d ok, %d failed, %d unknown", clock, p.Phase, p.OK, p.Fail, p.Unknown)
			t.write(t.stderr, line[:min(len(line), width-1)], true)
		}
	}
}
