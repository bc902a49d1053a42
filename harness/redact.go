package harness

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/secret"
)

// redactedHistory takes secrets out of what servers said. It leaves the rest of
// an event alone, since a token that happens to be "register" must change no verdict.
type redactedHistory struct {
	to       io.Writer
	redactor secret.Redactor
	// unended is the start of a line.
	unended []byte
}

func redactHistory(w io.Writer, r secret.Redactor) io.Writer {
	if r.Idle() {
		return w
	}
	return &redactedHistory{to: w, redactor: r}
}

func (h *redactedHistory) Write(p []byte) (int, error) {
	h.unended = append(h.unended, p...)
	end := bytes.LastIndexByte(h.unended, '\n') + 1
	lines := h.unended[:end]
	if h.redactor.Finds(lines) {
		lines = nil
		for line := range bytes.Lines(h.unended[:end]) {
			lines = append(lines, h.redact(line)...)
		}
	}
	if _, err := h.to.Write(lines); err != nil {
		return 0, err
	}
	h.unended = append(h.unended[:0], h.unended[end:]...)
	return len(p), nil
}

func (h *redactedHistory) redact(line []byte) []byte {
	var e history.Event
	if !h.redactor.Finds(line) || json.Unmarshal(line, &e) != nil {
		return line
	}
	texts := quotedIn(e)
	if len(texts) == 0 {
		return line
	}
	for _, text := range texts {
		*text = h.redactor.String(*text)
	}
	line, _ = json.Marshal(e) // it was just read
	return append(line, '\n')
}

// quotedIn lists where an event may quote a server. Lines of its log are redacted as they arrive.
func quotedIn(e history.Event) []*string {
	switch {
	case e.Op != nil:
		return []*string{&e.Op.Error}
	case e.Step != nil:
		return []*string{&e.Step.Error, &e.Step.Probe}
	case e.View != nil:
		return []*string{&e.View.Error, &e.View.Raw}
	case e.Serve != nil:
		return []*string{&e.Serve.Error}
	case e.Replica != nil:
		return []*string{&e.Replica.Error}
	case e.End != nil:
		return []*string{&e.End.Error}
	}
	return nil
}

// redacted returns options whose news and log hold no secret.
func (o Options) redacted(r secret.Redactor) Options {
	if tell := o.Progress; tell != nil {
		o.Progress = func(p Progress) {
			p.News = r.String(p.News)
			tell(p)
		}
	}
	o.Verbose = r.Writer(o.Verbose)
	return o
}
