package history_test

import (
	"bytes"
	"errors"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/history"
)

func drawEvent(t *rapid.T) history.Event {
	text := rapid.String().Draw(t, "text")
	return rapid.SampledFrom([]history.Event{
		{Op: &history.Op{ID: 1, Outcome: history.OK, F: history.Write, Key: text, Value: text}},
		{Step: &history.Step{ID: 1, Outcome: history.Unknown, Verb: "kill", Error: text}},
		{View: &history.View{Observer: "n1", Members: []history.Member{{ID: text}, {ID: text}}}},
		{Exit: &history.Exit{Node: "n1", Tail: []string{text}}},
		{Phase: history.PhaseHeal},
	}).Draw(t, "event")
}

// However a log is cut, what loads is a prefix of what was written, and only
// the whole log has an end.
func TestCutLogsLoadAsPrefixes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var (
			file    bytes.Buffer
			written []history.Event
		)
		w, err := history.NewWriter(&file, history.Header{System: "etcd"}, func(e history.Event) { written = append(written, e) })
		if err != nil {
			t.Fatal(err)
		}
		header := file.Len()
		for _, e := range rapid.SliceOf(rapid.Custom(drawEvent)).Draw(t, "events") {
			w.Append(e)
		}
		w.Append(history.Event{End: &history.End{}})
		w.Append(history.Event{Phase: history.PhaseBoot})

		for _, size := range []int{file.Len(), rapid.IntRange(header, file.Len()-2).Draw(t, "size")} {
			h, err := history.Load(bytes.NewReader(file.Bytes()[:size]))
			if err != nil {
				t.Fatal(err)
			}
			if len(h.Events) > 0 && !reflect.DeepEqual(h.Events, written[:len(h.Events)]) {
				t.Fatalf("loaded %v, wrote %v", h.Events, written)
			}
			if whole := size == file.Len(); whole != (h.End() != nil) || whole && len(h.Events) != len(written) {
				t.Fatalf("%d of %d bytes gave %d of %d events, end %v", size, file.Len(), len(h.Events), len(written), h.End())
			}
		}
	})
}

func TestLoadRefuses(t *testing.T) {
	const header, event = `{"format":1}` + "\n", `{"t":1,"phase":"boot"}` + "\n"
	for input, want := range map[string]string{
		"":                                  "empty",
		"{:type :invoke}\n":                 "line 1: not the header",
		`{"format":99,"run":[]}`:            "upgrade sunder",
		header + "{\"t\":\n" + event:        "line 2",
		header + `{"t":1,"novel":{}}`:       "line 2: not an event",
		header + "{\"end\":{}}\n\n" + event: "line 4: text after the end",
	} {
		if _, err := history.Load(strings.NewReader(input)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", input, err, want)
		}
	}
}

// fullDiskStandIn takes the header and nothing more.
type fullDiskStandIn struct{ writes int }

var errFull = errors.New("no space left")

func (d *fullDiskStandIn) Write(p []byte) (int, error) {
	if d.writes++; d.writes > 1 {
		return 0, errFull
	}
	return len(p), nil
}

func TestWriterKeepsItsFirstError(t *testing.T) {
	w, err := history.NewWriter(&fullDiskStandIn{}, history.Header{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	w.Append(history.Event{Phase: history.PhaseBoot})
	if !errors.Is(w.Err(), errFull) {
		t.Fatalf("got %v", w.Err())
	}
}
