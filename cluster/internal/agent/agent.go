//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/yamux"
	"github.com/prometheus/procfs"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// lingerTimeout bounds the wait for a controller to hang up after its last event.
const lingerTimeout = 2 * time.Second

// Config is what an agent knows before it is greeted.
type Config struct {
	Version string
	// Writable, if not empty, lists the only directories that the controller may
	// change. It is for nodes that share the rest of their files with a host.
	Writable []string
}

type agent struct {
	events    *events
	processes *supervisor
	files     files
	device    *device
	links     *links
	prober    *prober
	cycles    *cycles
	ballast   ballasts
	points    *points
	// leave is called when the controller says goodbye.
	leave func()
}

// Serve is the agent's life, from the greeting to the clean-up. The caller must
// exit when it returns. A kept agent returns only when it is sent SIGTERM.
func Serve(stream io.ReadWriteCloser, config Config) error {
	// Handling a signal also gives children its default disposition, whatever we inherited.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
	terminated := make(chan os.Signal, 1)
	signal.Notify(terminated, syscall.SIGTERM, syscall.SIGINT)

	// The agent mostly waits. On one processor a wake-up rouses no second thread.
	runtime.GOMAXPROCS(1)

	heard := &monitor{ReadWriteCloser: stream}
	session, err := wire.Server(heard)
	if err != nil {
		return err
	}
	conn, hello, err := awaitGreeting(session, terminated)
	if err != nil {
		return err
	}
	a, err := prepare(hello, config)
	if err := errors.Join(err, wire.Answer(conn, wire.None{}, err)); err != nil {
		linger(session)
		return err
	}

	left := make(chan struct{})
	a.leave = sync.OnceFunc(func() { close(left) })
	go a.events.forward(conn)
	silent := make(chan struct{})
	go a.watchClock(heard, silent)
	go a.routes().serve(session)
	go shed()

	select {
	case <-terminated:
		return a.stop()
	case <-left:
		defer linger(session)
	case <-session.CloseChan():
	case <-silent:
		// Nobody reads the events any more, and a write of one may be stuck.
		go conn.Abort()
	}
	if hello.Keep {
		// Nobody would hear of a hit, and a user may want to attach a debugger.
		a.points.clear()
		a.events.end()
		<-terminated
	}
	return a.stop()
}

func awaitGreeting(session *yamux.Session, terminated <-chan os.Signal) (*wire.Conn, wire.Hello, error) {
	var (
		conn  *wire.Conn
		hello wire.Hello
	)
	done := make(chan error, 1)
	go func() {
		stream, err := session.Accept()
		if err == nil {
			conn = wire.NewConn(stream)
			_, err = wire.Receive[string](conn)
		}
		if err == nil {
			hello, err = wire.Receive[wire.Hello](conn)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, hello, fmt.Errorf("no greeting from a controller: %w", err)
		}
		return conn, hello, nil
	case sig := <-terminated:
		return nil, wire.Hello{}, fmt.Errorf("no greeting from a controller: %v", sig)
	}
}

// linger keeps the agent alive until its last message has been read.
func linger(session *yamux.Session) {
	select {
	case <-session.CloseChan():
	case <-time.After(lingerTimeout):
	}
}

// prepare makes this machine the node that hello describes. It changes nothing
// until it has found that the machine is one.
func prepare(hello wire.Hello, config Config) (*agent, error) {
	if err := hello.Compatible(config.Version); err != nil {
		return nil, err
	}
	if os.Getpid() != 1 {
		return nil, errors.New("this is not a node: the agent is not its first process")
	}
	device, err := findDevice(hello.Addr)
	if err != nil {
		return nil, fmt.Errorf("this is not a node: %w", err)
	}

	a := &agent{device: device, events: newEvents(), files: files{dir: hello.Dir, writable: config.Writable}}
	if err := device.removeDefaultRoutes(); err != nil {
		return nil, err
	}
	for _, dir := range []string{hello.Dir, "/run", "/etc"} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, err
		}
	}
	if err := setMachineID(randomMachineID()); err != nil {
		return nil, err
	}
	a.links, err = openLinks()
	if err != nil {
		return nil, err
	}
	a.prober, err = newProber(hello.Name, device.current())
	if err != nil {
		return nil, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	a.processes = newSupervisor(newLauncher(proc, hello.Dir, hello.ProgramDir), a.events)
	a.files.changed = a.processes.launcher.shadow.changed
	a.cycles = &cycles{reaper: a.processes.launcher.reaper, ends: map[int]func() wire.Freezes{}}
	a.points = newPoints(a.processes.launcher)
	a.ballast = newBallasts(filepath.Join(hello.Dir, wire.DataDir))
	return a, nil
}

// stop kills the processes before it heals the links, so that none of them acts on the heal.
func (a *agent) stop() error {
	a.processes.stop()
	err := a.links.close()
	a.events.end()
	return err
}
