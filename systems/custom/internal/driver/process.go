package driver

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/internal/systems/confine"
)

const (
	// longestLine is far above any view or set.
	longestLine = 32 << 20
	// keptStderr holds a stack trace.
	keptStderr = 4 << 10
	// lastWords is how long a driver that has closed its output has to finish
	// its stack trace and exit.
	lastWords = 2 * time.Second
)

var errSilent = errors.New("ended")

// process is a running driver.
type process struct {
	cmd           *exec.Cmd
	stdin, stdout *os.File
	stderr        tail
	// lines is closed at the end of its output, and exited when it has been reaped.
	lines  chan []byte
	exited chan struct{}
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

func start(ctx context.Context, c Config) (*process, error) {
	p := &process{lines: make(chan []byte), exited: make(chan struct{})}
	input, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer discard(input)
	stdout, output, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, stdin.Close())
	}
	defer discard(output)
	p.stdin, p.stdout = stdin, stdout
	p.cmd = &exec.Cmd{
		Args: c.Command, Dir: c.Dir, Stdin: input, Stdout: output, Stderr: &p.stderr, WaitDelay: lastWords,
		// Python would otherwise hold answers back, and write into run folders.
		Env: slices.Concat(inherited(), []string{"PYTHONUNBUFFERED=1", "PYTHONDONTWRITEBYTECODE=1"}, c.Env),
	}
	ctx, p.cancel = context.WithCancel(ctx)
	if c.Direct {
		resolveForContainer(c.answer)
		err = startDirect(p.cmd)
	} else {
		var routesClosed func()
		routesClosed, err = confine.Start(ctx, p.cmd, confine.Routes{Ports: c.Ports, Dial: c.Dial, Answer: c.answer})
		if err == nil {
			p.tasks.Go(routesClosed)
		}
	}
	if err != nil {
		p.cancel()
		return nil, errors.Join(fmt.Errorf("%w%s", err, p.stderr.told()), stdin.Close(), stdout.Close())
	}
	p.tasks.Go(func() { p.read(ctx) })
	p.tasks.Go(func() {
		_ = p.cmd.Wait() // ProcessState tells
		close(p.exited)
	})
	return p, nil
}

// inherited leaves out sunder's own variables, such as the password for sudo.
func inherited() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool { return strings.HasPrefix(variable, "SUNDER_") })
}

func (p *process) read(ctx context.Context) {
	defer close(p.lines)
	scanner := bufio.NewScanner(p.stdout)
	scanner.Buffer(nil, longestLine)
	for scanner.Scan() {
		if len(bytes.TrimSpace(scanner.Bytes())) == 0 {
			continue
		}
		select {
		case p.lines <- bytes.Clone(scanner.Bytes()):
		case <-ctx.Done():
			return
		}
	}
}

// stop ends the process, and returns the whole story of why.
func (p *process) stop(why error) error {
	if errors.Is(why, errSilent) {
		select {
		case <-p.exited:
			why = fmt.Errorf("%w (%v)", why, p.cmd.ProcessState)
		case <-time.After(lastWords):
			why = fmt.Errorf("%w (it closed its output, or printed a line over %d MiB)", why, longestLine>>20)
		}
	}
	killGroup(p.cmd.Process)
	_ = p.cmd.Process.Kill() // it may be gone
	p.cancel()
	discard(p.stdin)
	discard(p.stdout)
	p.tasks.Wait()
	return fmt.Errorf("the driver %w%s", why, p.stderr.told())
}

// tail keeps the end of what is written to it. It is read once the writer is gone.
type tail struct{ last []byte }

func (t *tail) Write(p []byte) (int, error) {
	t.last = append(t.last, p...)
	t.last = t.last[max(0, len(t.last)-keptStderr):]
	return len(p), nil
}

func (t *tail) told() string {
	text := strings.TrimSpace(strings.ToValidUTF8(string(t.last), ""))
	if text == "" {
		return ""
	}
	return "; its standard error ends:\n" + text
}

// discard closes something that holds no unwritten data.
func discard(c io.Closer) { _ = c.Close() }
