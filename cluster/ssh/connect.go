package ssh

import (
	"context"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// connect logs in to a target. Closing the client also closes what leads to it.
func connect(ctx context.Context, t *target) (*ssh.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout, fmt.Errorf("%s did not answer within %v", t.address(), t.timeout))
	defer cancel()
	verifier, err := newVerifier(t)
	if err != nil {
		return nil, err
	}
	conn, err := reach(ctx, t)
	if err != nil {
		return nil, err
	}
	keys := openKeyring(t)
	defer keys.close()
	stop := context.AfterFunc(ctx, func() { discard(conn); keys.close() })
	c, channels, requests, err := ssh.NewClientConn(conn, t.keyName, &ssh.ClientConfig{
		User: t.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)}, HostKeyAlgorithms: verifier.algorithms(),
		HostKeyCallback: verifier.check,
	})
	switch {
	case !stop():
		err = context.Cause(ctx)
	case err == nil:
		return ssh.NewClient(c, channels, requests), nil
	case strings.Contains(err.Error(), "unable to authenticate"):
		err = fmt.Errorf("it lets %s in with none of %d keys: use ssh-add, or set User and IdentityFile in the SSH configuration%s",
			t.user, len(keys.signers), aside(strings.Join(keys.unusable, "; ")))
	}
	discard(conn)
	if proxy, ok := conn.(*tunnel); ok {
		return nil, fmt.Errorf("%w%s", err, aside(proxy.said.String()))
	}
	return nil, err
}

// reach opens a connection to a target's SSH server.
func reach(ctx context.Context, t *target) (net.Conn, error) {
	switch {
	case t.jump != nil:
		jump, err := connect(ctx, t.jump)
		if err != nil {
			return nil, fmt.Errorf("the jump host %s: %w", t.jump.name, err)
		}
		conn, err := jump.DialContext(ctx, "tcp", t.address())
		if err != nil {
			discard(jump)
			return nil, fmt.Errorf("the jump host %s cannot reach %s: %w", t.jump.name, t.address(), err)
		}
		return &tunnel{Conn: conn, end: func() { discard(jump) }}, nil
	case t.proxyCommand != "":
		return startProxy(t.proxyCommand)
	}
	var dialer net.Dialer
	return dialer.DialContext(ctx, "tcp", t.address())
}

// tunnel is a connection that a jump host or a command carries.
type tunnel struct {
	net.Conn
	end  func()
	said head
}

// Close ends the carrier first, since it may be dead and take no goodbye.
func (t *tunnel) Close() error {
	t.end()
	return t.Conn.Close()
}

func startProxy(command string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	ctx, cancel := context.WithCancel(context.Background())
	t := &tunnel{Conn: ours, end: cancel}
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+command)
	// The command's own children may hold its output open.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, &t.said, time.Second
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start the ProxyCommand: %w", err)
	}
	go func() { _, _ = io.Copy(input, theirs) }()
	go func() {
		_ = cmd.Wait()
		discard(theirs)
	}()
	return t, nil
}

// headLimit is enough for an error or the top of a stack trace.
const headLimit = 4 << 10

// head keeps the beginning of what is written to it.
type head struct {
	mu   sync.Mutex
	text []byte
}

func (h *head) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.text = append(h.text, p[:min(len(p), headLimit-len(h.text))]...)
	return len(p), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.TrimSpace(string(h.text))
}

// aside words a remark, if there is one, for the end of a message.
func aside(remark string) string {
	if remark == "" {
		return ""
	}
	return " (" + remark + ")"
}
