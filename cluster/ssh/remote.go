package ssh

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// exitTimeout bounds the wait for a host to remove its node. One that cannot be
// told does so by itself.
const exitTimeout = 20 * time.Second

// remote is the process that plays sandbox.HostRole on a host.
type remote struct {
	login   *login
	stdin   io.WriteCloser
	stdout  *bufio.Reader
	said    head
	exited  chan struct{}
	once    sync.Once
	session *yamux.Session
	orders  *wire.Conn
}

// startRemote runs the agent as root. After an error the caller must close the login.
func startRemote(l *login, agent string) (*remote, error) {
	session, err := l.NewSession()
	if err != nil {
		return nil, err
	}
	r := &remote{login: l, exited: make(chan struct{})}
	session.Stderr = &r.said
	r.stdin, err = session.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := session.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.stdout = bufio.NewReader(stdout)
	// A path with "=" in it would look to env like one more variable.
	command := fmt.Sprintf(`exec %senv %s=%s sh -c 'exec "$0"' %s`, l.sudo, wire.RoleVariable, sandbox.HostRole, quote(agent))
	if err := session.Start(shell(command)); err != nil {
		return nil, err
	}
	go func() {
		defer close(r.exited)
		_ = session.Wait()
	}()
	if l.password != "" {
		_, err = io.WriteString(r.stdin, l.password)
	}
	for line := ""; err == nil && !strings.HasSuffix(line, sandbox.HostBanner); {
		line, err = r.stdout.ReadString('\n')
	}
	if err != nil {
		_ = r.Close()
		return nil, fmt.Errorf("the agent did not start%s; if it lacks a library, build sunder with CGO_ENABLED=0", aside(r.said.String()))
	}
	r.session, err = wire.Server(r)
	return r, err
}

func (r *remote) Read(p []byte) (int, error)  { return r.stdout.Read(p) }
func (r *remote) Write(p []byte) (int, error) { return r.stdin.Write(p) }

// Close ends the process's input, waits until it has removed its node, and logs out.
func (r *remote) Close() error {
	r.once.Do(func() {
		defer time.AfterFunc(exitTimeout, func() { discard(r.login) }).Stop()
		discard(r.stdin)
		<-r.exited
		discard(r.login)
	})
	return nil
}

// build has the host make its nodes, and returns the stream to each one's agent.
func (r *remote) build(orders sandbox.Orders) ([]io.ReadWriteCloser, error) {
	first, err := r.session.Open()
	if err != nil {
		return nil, r.explain(err)
	}
	r.orders = wire.NewConn(first)
	if err := wire.Send(r.orders, orders); err != nil {
		return nil, r.explain(err)
	}
	var streams []io.ReadWriteCloser
	for range orders.Layout.Nodes {
		conn, err := r.session.Open()
		if err != nil {
			return nil, r.explain(err)
		}
		streams = append(streams, &stream{Conn: conn, remote: r})
	}
	_, err = wire.Outcome[wire.None](r.orders)
	return streams, r.explain(err)
}

// reachPeers has the host try its way to the others, which must all be built.
func (r *remote) reachPeers() error {
	err := wire.Send(r.orders, wire.None{})
	if err == nil {
		_, err = wire.Outcome[wire.None](r.orders)
	}
	return r.explain(err)
}

// explain adds the host's last words to an error.
func (r *remote) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case r.session.IsClosed() && !errors.As(err, new(*wire.Error)):
		return fmt.Errorf("the connection to %s was lost%s", r.login.name, aside(r.said.String()))
	case errors.Is(err, io.EOF) && r.said.String() != "":
		return fmt.Errorf("%s said: %s", r.login.name, r.said.String())
	}
	return err
}

// stream leads to one agent on a host.
type stream struct {
	net.Conn
	remote *remote
	closed atomic.Bool
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil && s.closed.Load() {
		return n, net.ErrClosed
	}
	return n, s.remote.explain(err)
}

// Close wakes a reader too, and does not wait for a connection that may be dead.
func (s *stream) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	go discard(s.Conn)
	return s.SetDeadline(time.Unix(1, 0))
}
