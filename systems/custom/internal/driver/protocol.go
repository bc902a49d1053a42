// Package driver runs a client that is written in another language, and talks
// to it in JSON lines.
//
// A driver runs on the controller, where its interpreter and libraries are, and
// package confine leaves it no way out. Each connection that it opens is
// carried to the node by the run's own Dial. So it uses ordinary client libraries
// and the nodes' real addresses, meets the faults that any client meets, and can
// reach nothing outside the run. On a node it would share that node's side of
// every partition, and no fault could come between the two.
package driver

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/workloads"
)

// Request is a line of a driver's standard input.
type Request struct {
	// ID and Timeout, which is in seconds, are filled in by Ask.
	ID      int64   `json:"id"`
	Timeout float64 `json:"timeout"`

	F        string            `json:"f"`
	Node     string            `json:"node"`
	Address  string            `json:"address"`
	Key      string            `json:"key"`
	Value    string            `json:"value"`
	Old      string            `json:"old"`
	Txn      []MicroOp         `json:"txn,omitempty"`
	Layer    string            `json:"layer,omitempty"`
	Member   *Member           `json:"member,omitempty"`
	Settings map[string]string `json:"settings"`
}

// MicroOp is one operation of a transaction, as Elle and Maelstrom write it:
// ["append", key, element], or ["r", key, null].
type MicroOp [3]any

// Member is the one that a request is about.
type Member struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	Address string `json:"address"`
	Learner bool   `json:"learner"`
}

// Said is an error in the driver's own words.
type Said string

func (s Said) Error() string { return string(s) }

// reply is what every line of a driver's standard output has.
type reply struct {
	ID      int64           `json:"id"`
	Outcome history.Outcome `json:"outcome"`
	Error   string          `json:"error"`
	// Released drivers may use these keys for something else, so any JSON is taken.
	Node   json.RawMessage `json:"served_by"`
	Detail json.RawMessage `json:"detail"`

	line string
}

func parseReply(line []byte, id int64) (r reply, err error) {
	switch {
	case json.Unmarshal(line, &r) != nil:
		err = fmt.Errorf(`it is not a JSON object like {"id": %d, "outcome": "ok"}`, id)
	case r.ID != id:
		err = fmt.Errorf(`its "id" is not %d`, id)
	default:
		err = nearest.Check("outcome", string(r.Outcome), string(history.OK), string(history.Fail), string(history.Unknown))
	}
	r.line = string(bytes.TrimSpace(line))
	if err != nil {
		return r, fmt.Errorf("printed %.200q, which is no answer: %w", r.line, err)
	}
	return r, nil
}

// Answer is what a driver said to a request.
type Answer struct {
	// Line is all of an ok answer.
	Line string
	// Node is the one that really served the request, and Detail anything else worth showing. Either may be empty.
	Node, Detail string
}

// longestDetail holds a log position or a transaction's ID.
const longestDetail = 200

func plain(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) != nil {
		s = string(value)
	}
	return text.Clip(s, longestDetail)
}

func (r reply) result() (Answer, error) {
	answer := Answer{Node: plain(r.Node), Detail: plain(r.Detail)}
	said := Said(cmp.Or(r.Error, "the driver gave no reason"))
	switch r.Outcome {
	case history.OK:
		answer.Line = r.line
		return answer, nil
	case history.Fail:
		return answer, workloads.Definite(said)
	}
	return answer, said
}
