package harness

import (
	"testing"

	"github.com/sunder-harness/sunder/history"
)

func TestAClashWithTheProbePortIsExplained(t *testing.T) {
	for line, want := range map[string]int{
		"java.rmi.server.ExportException: Port already in use: 7199; nested exception is:":             1,
		"listen tcp 0.0.0.0:7199: bind: address already in use":                                        1,
		"# Warning: Could not create server TCP listening socket *:7199: bind: Address already in use": 1,
		"listen tcp 0.0.0.0:17199: bind: address already in use":                                       0,
		"JMX is listening on port 7199":                                                                0,
	} {
		h := &history.History{Events: []history.Event{{Exit: &history.Exit{Node: "n1", Process: "db", Code: 1, Tail: []string{line}}}}}
		if notes := portClashNotes(h); len(notes) != want {
			t.Errorf("%s: the notes are %q", line, notes)
		}
	}
}
