package dgraph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

type conn struct {
	http    *systems.HTTP
	kind    string
	release release
}

func (*adapter) Connect(e systems.Endpoint) systems.Conn {
	c := &conn{http: e.HTTP(serverHTTPPort), kind: e.Node.Kind, release: release(e.Node.Version)}
	if c.kind == zero {
		c.http = e.HTTP(zeroHTTPPort)
	}
	return c
}

func (c *conn) Close() error {
	c.http.Close()
	return nil
}

// txn is a transaction, as an answer describes it. The zero value asks for a new one.
type txn struct {
	StartTs uint64 `json:"start_ts"`
	// LinRead holds, for each group, the Raft index that a read must wait for.
	LinRead struct {
		IDs map[string]uint64 `json:"ids"`
	} `json:"lin_read"`
}

// answer is the body of every reply. A refusal has the status 200 too.
type answer struct {
	Errors     []struct{ Message string }
	Data       json.RawMessage
	Extensions struct{ Txn txn }
}

// harmless are the refusals which mean that nothing was committed.
var harmless = []string{
	"Transaction has been aborted",
	"server is not ready to accept requests",
}

func (a answer) err() error {
	if len(a.Errors) == 0 {
		return nil
	}
	err := errors.New(a.Errors[0].Message)
	for _, text := range harmless {
		if strings.Contains(err.Error(), text) {
			return workloads.Definite(err)
		}
	}
	return err
}

func (c *conn) post(ctx context.Context, path string, header http.Header, body string) (answer, error) {
	var a answer
	data, err := c.http.Do(ctx, http.MethodPost, path, header, []byte(body))
	if err != nil {
		return a, err
	}
	if err := json.Unmarshal(data, &a); err != nil {
		return a, fmt.Errorf("read the answer to %s: %w", path, err)
	}
	if err := a.err(); err != nil {
		return a, err
	}
	if len(a.Data) == 0 || string(a.Data) == "null" {
		return a, fmt.Errorf("the answer to %s has neither data nor errors", path)
	}
	return a, nil
}

// commit sets the triples, and commits the transaction with that.
func (c *conn) commit(ctx context.Context, t txn, triples ...string) (txn, error) {
	path, header := fmt.Sprintf("/mutate/%d", t.StartTs), http.Header{"X-Dgraph-Commitnow": {"true"}}
	if c.release.since("v1.1.0") {
		path, header = fmt.Sprintf("/mutate?commitNow=true&startTs=%d", t.StartTs), http.Header{"Content-Type": {"application/rdf"}}
	}
	a, err := c.post(ctx, path, header, "{ set {\n"+strings.Join(triples, " .\n")+" .\n} }")
	return a.Extensions.Txn, err
}

// probe is a write that conflicts with no other.
func (c *conn) probe(ctx context.Context) (txn, error) {
	return c.commit(ctx, txn{}, `_:probe <probe> "1"`)
}

// query begins a transaction with a query whose block is called q, and returns
// the block's rows. Its errors are definite, since it changes nothing that is read.
func query[Row any](ctx context.Context, c *conn, text string) ([]Row, txn, error) {
	header := http.Header{}
	switch {
	case c.release.since("v1.1.0"):
		header.Set("Content-Type", "application/graphql+-")
	case !c.release.since("v1.0.7"):
		// These versions promise a read only what its client has seen. A write
		// of its own lets the client see everything that was committed before.
		seen, err := c.probe(ctx)
		if err != nil {
			return nil, txn{}, workloads.Definite(err)
		}
		ids, _ := json.Marshal(seen.LinRead.IDs)
		header.Set("X-Dgraph-LinRead", string(ids))
	}
	var data struct{ Q []Row }
	a, err := c.post(ctx, "/query", header, text)
	if err == nil {
		err = json.Unmarshal(a.Data, &data)
	}
	return data.Q, a.Extensions.Txn, workloads.Definite(err)
}
