package scylla

import (
	"context"
	"errors"
	"io"
	"log"
	"net"

	"github.com/gocql/gocql"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// cqlClient sends statements to one node, each at most once. It opens a session
// on first use, and another after that one has lost its connection.
type cqlClient struct {
	endpoint systems.Endpoint
	life     context.Context
	end      context.CancelFunc
	// turn guards current. Unlike with a mutex, a caller can give up waiting.
	turn    chan struct{}
	current *session
}

type session struct {
	*gocql.Session
	hangUp context.CancelFunc
}

func (s *session) close() {
	// The connections go first, since the driver waits for its heartbeat.
	s.hangUp()
	s.Close()
}

func newCQLClient(e systems.Endpoint) *cqlClient {
	c := &cqlClient{endpoint: e, turn: make(chan struct{}, 1)}
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// do calls send once. Its error is definite if nothing was sent.
func (c *cqlClient) do(ctx context.Context, send func(*gocql.Session) error) error {
	s, err := c.session(ctx)
	if err != nil {
		return workloads.Definite(err)
	}
	if err = send(s.Session); errors.Is(err, gocql.ErrNoConnections) {
		s.close()
		return workloads.Definite(err)
	}
	return classify(err)
}

func (c *cqlClient) session(ctx context.Context) (_ *session, err error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if c.life.Err() != nil {
		return nil, net.ErrClosed
	}
	if c.current == nil || c.current.Closed() {
		c.current, err = c.open(ctx)
	}
	return c.current, err
}

func (c *cqlClient) open(ctx context.Context) (*session, error) {
	life, hangUp := context.WithCancel(c.life)
	opening, opened := context.WithCancel(life)
	defer opened()
	// The driver takes no context here, so ctx ends the attempt by hanging up.
	defer context.AfterFunc(ctx, hangUp)()

	config := gocql.NewCluster(c.endpoint.Node.Addr)
	config.HostDialer = dialer{endpoint: c.endpoint, opening: opening, life: life}
	config.ProtoVersion, config.NumConns = 4, 1
	config.Timeout, config.ConnectTimeout = longestRequest, longestRequest
	config.Consistency, config.SerialConsistency = gocql.Quorum, gocql.Serial
	config.DefaultTimestamp = false
	config.Logger = log.New(io.Discard, "", 0)
	// No retries.
	config.RetryPolicy, config.ReconnectInterval = nil, 0
	config.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	// No interest in other nodes.
	config.DisableInitialHostLookup, config.MaxWaitSchemaAgreement = true, 0
	config.Events.DisableTopologyEvents, config.Events.DisableNodeStatusEvents, config.Events.DisableSchemaEvents = true, true, true

	driver, err := config.CreateSession()
	if err != nil {
		hangUp()
		return nil, err
	}
	return &session{Session: driver, hangUp: hangUp}, nil
}

func (c *cqlClient) close() {
	c.end()
	c.turn <- struct{}{}
	defer func() { <-c.turn }()
	if c.current != nil {
		c.current.close()
	}
}

// dialer reaches the endpoint's node, whichever host the driver asks for, and
// only while the session opens. After a reconnection the driver would look up
// the node's peers, whatever its configuration says.
type dialer struct {
	endpoint      systems.Endpoint
	opening, life context.Context
}

func (d dialer) DialHost(context.Context, *gocql.HostInfo) (*gocql.DialedHost, error) {
	if d.opening.Err() != nil {
		return nil, net.ErrClosed
	}
	conn, err := d.endpoint.DialPort(d.opening, cqlPort)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.life, func() { _ = conn.Close() })
	return &gocql.DialedHost{Conn: conn, DisableCoalesce: true}, nil
}
