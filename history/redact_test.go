package history_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/secret"
)

func TestAHistoryLosesSecretsOnlyWhereItQuotesAServer(t *testing.T) {
	var file bytes.Buffer
	log, err := history.NewWriter(&file, history.Header{Workloads: []string{"register"}}, nil)
	if err != nil {
		t.Fatal(err)
	}
	log.Redact(secret.NewRedactor("register", `s3"cret`).String)
	said := strings.Repeat(`bad token s3"cret `, 10_000)
	failed := &history.Op{Workload: "register", Outcome: history.Fail, Error: said}
	log.Append(history.Event{Op: failed})
	if failed.Error != said {
		t.Errorf("the caller's operation was changed")
	}
	log.Append(history.Event{View: &history.View{Raw: `{"token": "s3\"cret"}`}})
	log.Append(history.Event{End: &history.End{Error: said}})
	if strings.Contains(file.String(), "cret") {
		t.Errorf("the secret is in the history")
	}
	h, err := history.Load(&file)
	if err != nil {
		t.Fatal(err)
	}
	if op := h.Events[0].Op; h.Header.Workloads[0] != "register" || op.Workload != "register" || strings.Count(op.Error, secret.Mark) != 10_000 || h.End() == nil {
		t.Errorf("got the header %+v, and an operation of %q", h.Header, op.Workload)
	}
}
