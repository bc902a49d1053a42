package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// begin sends a request and lets talk carry on. The stream is left open on success.
func begin[Q, R any](ctx context.Context, n *Node, op wire.Op[Q, R], request Q, talk func(*wire.Conn) error) (*wire.Conn, error) {
	if ctx.Err() != nil {
		return nil, n.explain(ctx, string(op), ctx.Err())
	}
	stream, err := n.session.OpenStream()
	if err != nil {
		return nil, n.explain(ctx, string(op), err)
	}
	conn := wire.NewConn(stream)
	stop := context.AfterFunc(ctx, conn.Abort)
	err = wire.Queue(conn, string(op))
	if err == nil {
		err = wire.Send(conn, request)
	}
	if err == nil {
		err = talk(conn)
	}
	if !stop() && err == nil {
		err = ctx.Err()
	}
	if err != nil {
		conn.Abort()
		return nil, n.explain(ctx, string(op), err)
	}
	return conn, nil
}

// explain names the node, and replaces a broken stream's error by its cause.
func (n *Node) explain(ctx context.Context, op string, err error) error {
	var answer *wire.Error
	switch {
	case ctx.Err() != nil:
		err = ctx.Err()
	case errors.As(err, &answer):
		return fmt.Errorf("%s: %w", n.Name, err)
	case n.session.IsClosed():
		err = n.stream.ending()
	}
	return fmt.Errorf("%s: %s: %w", n.Name, op, err)
}

// converse makes a call in which talk does all but send the request.
func converse[Q, R any](ctx context.Context, n *Node, op wire.Op[Q, R], request Q, talk func(*wire.Conn) error) error {
	conn, err := begin(ctx, n, op, request, talk)
	if err == nil {
		conn.Abort()
	}
	return err
}

// ask makes a call and returns its result.
func ask[Q, R any](ctx context.Context, n *Node, op wire.Op[Q, R], request Q) (R, error) {
	var result R
	err := converse(ctx, n, op, request, func(conn *wire.Conn) (err error) {
		result, err = wire.Outcome[R](conn)
		return err
	})
	return result, err
}

// tell makes a call that has no result.
func tell[Q any](ctx context.Context, n *Node, op wire.Op[Q, wire.None], request Q) error {
	return converse(ctx, n, op, request, acknowledged)
}

// upgrade makes a call whose stream lives on after the reply, and after ctx.
func upgrade[Q any](ctx context.Context, n *Node, op wire.Op[Q, wire.None], request Q) (*wire.Conn, error) {
	return begin(ctx, n, op, request, acknowledged)
}

func acknowledged(conn *wire.Conn) error {
	_, err := wire.Outcome[wire.None](conn)
	return err
}
