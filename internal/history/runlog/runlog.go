// Package runlog holds what sunder's own packages share about a run's history, and no user needs.
package runlog

import "io"

// File is the name of the history in a run's folder.
const File = "history.jsonl"

// UnknownVersion is recorded for a server that did not tell its version.
const UnknownVersion = "unknown"

// NotJepsenError means that the input of Jepsen's reader is the history of a sunder run.
type NotJepsenError struct {
	// Text is the input from its start, for history.Load.
	Text io.Reader
}

func (*NotJepsenError) Error() string {
	return "this is the history of a sunder run, and not one of Jepsen's"
}
