package consul

import (
	"context"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems/internal/servertest"
	"github.com/sunder-harness/sunder/workloads"
)

func TestOnlyARefusalMeansThatARequestDidNotHappen(t *testing.T) {
	type answers = []servertest.Answer
	var (
		write = func(ctx context.Context, c *conn) error { return c.Write(ctx, "k", "2") }
		cas   = func(ctx context.Context, c *conn) error {
			_, err := c.CompareAndSet(ctx, "k", "1", "2")
			return err
		}
		acquire = func(ctx context.Context, c *conn) error {
			_, err := c.Acquire(ctx, "l", "session")
			return err
		}
		add = func(ctx context.Context, c *conn) error {
			_, err := c.Transact(ctx, []workloads.ListOp{{Key: "0", Append: true, Element: 1}})
			return err
		}

		ok       = func(body string) servertest.Answer { return servertest.Answer{Status: 200, Body: body} }
		broken   = func(body string) servertest.Answer { return servertest.Answer{Status: 500, Body: body} }
		conflict = func(what string) servertest.Answer {
			return servertest.Answer{Status: 409, Body: `{"Errors":[{"What":"` + what + `"}]}`}
		}
		holdsOne = ok(`[{"Value":"MQ==","ModifyIndex":7}]`)
		deposed  = broken("rpc error making call: leadership lost while committing log")
	)
	for name, c := range map[string]struct {
		send    func(context.Context, *conn) error
		answers answers
		want    history.Outcome
	}{
		"written":                    {write, answers{ok("true")}, history.OK},
		"the node is down":           {write, nil, history.Fail},
		"no leader":                  {write, answers{broken("No cluster leader")}, history.Fail},
		"no address for the leader":  {write, answers{broken("Raft leader not found in server lookup mapping")}, history.Fail},
		"no connection to it":        {write, answers{broken("rpc error getting client: failed to get conn: dial tcp: i/o timeout")}, history.Fail},
		"the token is refused":       {write, answers{{Status: 403, Body: "ACL not found"}}, history.Fail},
		"the leader is deposed":      {write, answers{deposed}, history.Unknown},
		"the leader hangs up":        {write, answers{broken("rpc error making call: EOF")}, history.Unknown},
		"the node hangs up":          {write, answers{servertest.HangUp}, history.Unknown},
		"a refusal of another kind":  {write, answers{{Status: 502, Body: "No cluster leader"}}, history.Unknown},
		"cas: swapped":               {cas, answers{holdsOne, ok("true")}, history.OK},
		"cas: another value":         {cas, answers{{Status: 404}}, history.OK},
		"cas: its read fails":        {cas, answers{deposed}, history.Fail},
		"cas: the key changed":       {cas, answers{holdsOne, ok("false"), ok(`[{"ModifyIndex":8}]`)}, history.Fail},
		"cas: its write is lost":     {cas, answers{holdsOne, servertest.HangUp}, history.Unknown},
		"lock: held by another":      {acquire, answers{conflict("failed to lock key")}, history.OK},
		"lock: the token is refused": {acquire, answers{conflict("Permission denied")}, history.Fail},
		"lock: no results":           {acquire, answers{ok("{}")}, history.Unknown},
		"append: committed":          {add, answers{ok("{}"), ok("{}")}, history.OK},
		"append: its read fails":     {add, answers{deposed}, history.Fail},
		"append: rolled back":        {add, answers{ok("{}"), conflict("index is stale")}, history.Fail},
		"append: its commit is lost": {add, answers{ok("{}"), deposed}, history.Unknown},
	} {
		t.Run(name, func(t *testing.T) {
			client := (&adapter{read: "consistent"}).Connect(servertest.HTTP(t, c.answers...)).(*conn)
			defer func() { _ = client.Close() }()
			if err := c.send(t.Context(), client); workloads.OutcomeOf(err) != c.want {
				t.Errorf("%v makes it %s, want %s", err, workloads.OutcomeOf(err), c.want)
			}
		})
	}
}
