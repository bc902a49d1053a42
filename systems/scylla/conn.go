package scylla

import (
	"context"
	"errors"
	"fmt"

	"github.com/gocql/gocql"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

type conn struct {
	*adapter
	node history.Identity
	rest *systems.HTTP
	cql  *cqlClient
}

func (a *adapter) Connect(e systems.Endpoint) systems.Conn {
	return &conn{adapter: a, node: e.Node, rest: e.HTTP(restPort), cql: newCQLClient(e)}
}

func (c *conn) Close() error {
	c.rest.Close()
	c.cql.close()
	return nil
}

// running returns an error unless the node takes clients, as it does from the end
// of its start to the beginning of its shutdown. Scylla 5.2 keeps the routes of its
// storage service after it has stopped that, and a request to one then aborts the
// server, so such a request must come after this check.
func (c *conn) running(ctx context.Context) error {
	socket, err := c.cql.endpoint.DialPort(ctx, cqlPort)
	if err != nil {
		return fmt.Errorf("the node is starting or stopping: %w", err)
	}
	return socket.Close()
}

// Serve is a Paxos round, since no request of a client passes through a leader.
// Each node has its own key, so that the rounds do not contend. The first one
// finds no schema, and creates it.
func (c *conn) Serve(ctx context.Context) error {
	key := "probe-" + c.node.Node
	_, err := c.Read(ctx, key)
	var refusal gocql.RequestError
	if !errors.As(err, &refusal) || refusal.Code() != gocql.ErrCodeInvalid {
		return err
	}
	for _, statement := range schema(c.node.Version) {
		if err := c.cql.do(ctx, func(s *gocql.Session) error { return s.Query(statement).WithContext(ctx).Exec() }); err != nil {
			return fmt.Errorf("create the schema: %w", err)
		}
	}
	_, err = c.Read(ctx, key)
	return err
}

// schema ends with the table that Serve reads, so a node that serves has it all.
// The tables' IDs are fixed: without group 0, two nodes that create one table at
// the same time would each give it their own.
func schema(version string) []string {
	keyspace := "CREATE KEYSPACE IF NOT EXISTS sunder WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3}"
	if since(version, raftTopologyRelease) {
		// Tablets refuse lightweight transactions.
		keyspace += " AND tablets = {'enabled': false}"
	}
	return []string{
		keyspace,
		"CREATE TABLE IF NOT EXISTS sunder.elements (name text, element bigint, PRIMARY KEY (name, element)) WITH id = '73756e64-6572-4000-8000-000000000001'",
		"CREATE TABLE IF NOT EXISTS sunder.registers (name text PRIMARY KEY, value text, blank text) WITH id = '73756e64-6572-4000-8000-000000000002'",
	}
}

// classify knows one definite error: too few replicas for Paxos to begin. The
// same error at another consistency level can come from a later round.
func classify(err error) error {
	var unavailable *gocql.RequestErrUnavailable
	if errors.As(err, &unavailable) && unavailable.Consistency == serial {
		return workloads.Definite(err)
	}
	return err
}
