package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const registerPath = "/v2/keys/sunder/"

// The v2 API's error codes.
const (
	keyNotFound   = 100
	compareFailed = 101
	keyExists     = 105
)

// entry is a key or a directory of the v2 API.
type entry struct {
	Key, Value string
	Nodes      []entry
}

// refusal is the body of an error of the v2 API.
type refusal struct {
	ErrorCode int
	Cause     string
}

// refusalIn returns the zero refusal for any other error.
func refusalIn(err error) (r refusal) {
	if status := new(systems.StatusError); errors.As(err, &status) {
		_ = json.Unmarshal([]byte(status.Body), &r)
	}
	return r
}

// get returns the zero entry for an absent key, and the answer's text.
func (c *conn) get(ctx context.Context, path string) (entry, string, error) {
	answer, raw, err := systems.GetJSON[struct{ Node entry }](ctx, c.etcd, path)
	if refusalIn(err).ErrorCode == keyNotFound {
		err = nil
	}
	return answer.Node, raw, err
}

func (c *conn) put(ctx context.Context, key string, form url.Values) error {
	if c.node.CloneOf != "" {
		return workloads.Definite(errors.New("not sent: a clone's etcd may be a proxy, which can repeat a write"))
	}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	_, err := c.etcd.Do(ctx, http.MethodPut, registerPath+key, header, []byte(form.Encode()))
	return err
}

func (c *conn) Read(ctx context.Context, key string) (string, error) {
	e, _, err := c.get(ctx, registerPath+key+"?quorum=true")
	return e.Value, err
}

func (c *conn) Write(ctx context.Context, key, value string) error {
	return c.put(ctx, key, url.Values{"value": {value}})
}

func (c *conn) CompareAndSet(ctx context.Context, key, old, value string) (string, error) {
	form := url.Values{"value": {value}, "prevValue": {old}}
	if old == "" {
		form = url.Values{"value": {value}, "prevExist": {"false"}}
	}
	err := c.put(ctx, key, form)
	switch r := refusalIn(err); r.ErrorCode {
	case keyNotFound:
		return "", nil
	case compareFailed:
		// The cause reads "[old != found]".
		found, ok := strings.CutPrefix(r.Cause, "["+old+" != ")
		switch found := strings.TrimSuffix(found, "]"); {
		case ok && found == old:
			return old, workloads.ErrWronglyRefused
		case ok:
			return found, nil
		}
		return "", workloads.Definite(err)
	case keyExists:
		return "", workloads.Definite(err)
	}
	return old, err
}
