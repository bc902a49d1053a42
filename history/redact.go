package history

// Redact has the writer pass whatever quotes a server through a function that takes
// secrets out. The rest of an event is left alone, since a token that happens to be
// "register" must change no verdict. Call it before the first Append.
func (w *Writer) Redact(redact func(string) string) { w.redact = redact }

// redacted changes a copy, because the caller keeps its event. Lines of a
// server's log are not here: they are redacted as they arrive.
func redacted(e Event, redact func(string) string) Event {
	var quotes []*string
	switch {
	case e.Op != nil && e.Op.Error+e.Op.Detail != "":
		e.Op = new(*e.Op)
		quotes = []*string{&e.Op.Error, &e.Op.Detail}
	case e.Step != nil:
		e.Step = new(*e.Step)
		quotes = []*string{&e.Step.Error, &e.Step.Probe}
	case e.View != nil:
		e.View = new(*e.View)
		quotes = []*string{&e.View.Error, &e.View.Raw}
	case e.Serve != nil:
		e.Serve = new(*e.Serve)
		quotes = []*string{&e.Serve.Error}
	case e.Replica != nil:
		e.Replica = new(*e.Replica)
		quotes = []*string{&e.Replica.Error}
	case e.End != nil:
		e.End = new(*e.End)
		quotes = []*string{&e.End.Error}
	}
	for _, quote := range quotes {
		*quote = redact(*quote)
	}
	return e
}
