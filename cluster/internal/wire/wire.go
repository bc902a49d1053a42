// Package wire is the protocol between the controller and a node's agent.
//
// The agent's byte stream is multiplexed, and each call has a stream of its own:
// the name of an operation and its request go one way, an error or a result comes
// back. So a slow call delays no other, and closing its stream cancels it.
package wire

import (
	"bufio"
	"encoding/gob"
	"io"
	"net"
	"time"

	"github.com/hashicorp/yamux"
)

// Number identifies the protocol. Raise it with any change to this package's messages.
const Number = 4

// Unversioned is the version of a build that has none. It gets on with any other.
const Unversioned = "devel"

// RoleVariable is the environment variable that turns a program into the agent.
const RoleVariable = "SUNDER_AGENT"

const (
	// Heartbeat is how often the controller pings an agent.
	Heartbeat = time.Second
	// Silence is how long an agent outlasts the last heartbeat. It leaves time
	// to stop every server within 10 s of the controller's death.
	Silence = 8 * time.Second
	// patience is how long a ping or a write may take before the peer counts as
	// lost. It is far longer than any stall that a run can survive.
	patience = 30 * time.Second
)

// Client multiplexes the controller's end of a stream, and sends heartbeats on it.
func Client(stream io.ReadWriteCloser) (*yamux.Session, error) {
	return yamux.Client(stream, config(true))
}

// Server multiplexes the agent's end of a stream.
func Server(stream io.ReadWriteCloser) (*yamux.Session, error) {
	return yamux.Server(stream, config(false))
}

func config(heartbeats bool) *yamux.Config {
	c := yamux.DefaultConfig()
	c.EnableKeepAlive = heartbeats
	c.KeepAliveInterval = Heartbeat
	c.ConnectionWriteTimeout = patience
	c.LogOutput = io.Discard
	return c
}

// Conn is the stream of one call. Messages may be followed by raw bytes.
type Conn struct {
	net.Conn
	in  *bufio.Reader
	out *bufio.Writer
	dec *gob.Decoder
	enc *gob.Encoder
}

// NewConn prepares c for messages.
func NewConn(c net.Conn) *Conn {
	in, out := bufio.NewReader(c), bufio.NewWriter(c)
	return &Conn{Conn: c, in: in, out: out, dec: gob.NewDecoder(in), enc: gob.NewEncoder(out)}
}

// Read reads the raw bytes after the last message received.
func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Await blocks until there is something to read, and consumes nothing.
func (c *Conn) Await() error {
	_, err := c.in.Peek(1)
	return err
}

// Flush sends what has been queued.
func (c *Conn) Flush() error { return c.out.Flush() }

// Abort closes the stream and wakes whoever is reading or writing it. A plain
// Close ends only this side's half.
func (c *Conn) Abort() {
	_ = c.SetDeadline(time.Unix(1, 0))
	_ = c.Close()
}

// Queue buffers a message until the next Send or Flush.
func Queue[T any](c *Conn, message T) error { return c.enc.Encode(message) }

// Send sends a message.
func Send[T any](c *Conn, message T) error {
	if err := Queue(c, message); err != nil {
		return err
	}
	return c.Flush()
}

// Receive waits for a message.
func Receive[T any](c *Conn) (T, error) {
	var message T
	err := c.dec.Decode(&message)
	return message, err
}

// Reply answers a call.
type Reply[T any] struct {
	Err    *Error
	Result T
}

// Answer sends the outcome of a call.
func Answer[T any](c *Conn, result T, err error) error {
	return Send(c, Reply[T]{Err: flatten(err), Result: result})
}

// Outcome waits for what Answer sent.
func Outcome[T any](c *Conn) (T, error) {
	reply, err := Receive[Reply[T]](c)
	if err == nil && reply.Err != nil {
		err = reply.Err
	}
	return reply.Result, err
}
