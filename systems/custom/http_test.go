package custom

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

func TestAnswersBecomeOutcomes(t *testing.T) {
	// The stand-in server answers as the key tells it to: "404 gone".
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var code int
		status, body, _ := strings.Cut(r.URL.Query().Get("key"), " ")
		_, _ = fmt.Sscan(status, &code)
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}))
	defer standIn.Close()
	var aborted error
	conn := adapterOf(t, smallest+`register:
  read: {ask: "GET :80/?key={{urlquery .Key}}", value: v, accept: HTTP 404, refused: no leader}
  write: PUT :80/
  cas: {ask: "PUT :80/?key={{urlquery .Key}}", swapped: ok, found: v}
`).Connect(systems.Endpoint{
		Node: history.Identity{Node: "n1", Addr: "127.0.0.1"}, Abort: func(err error) { aborted = err },
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			return net.Dial("tcp", standIn.Listener.Addr().String())
		},
	})
	defer func() { _ = conn.Close() }()
	register := conn.(workloads.Register)
	for _, c := range []struct {
		cas        bool
		key, value string
		outcome    history.Outcome
		aborts     string
	}{
		{false, `200 {"v": 7}`, "7", history.OK, ""},
		{false, `404 gone`, "", history.OK, ""},
		{false, `503 no leader`, "", history.Fail, ""},
		{false, `503 timed out`, "", history.Unknown, ""},
		{false, `200 {"w": 7}`, "", history.Unknown, `:8: register.read.value: unknown key "v"`},
		{true, `200 {"ok": true}`, "old", history.OK, ""},
		{true, `200 {"ok": false, "v": 7}`, "7", history.OK, ""},
		{true, `200 {"ok": false, "v": "old"}`, "old", history.Fail, ""},
		{true, `200 {"ok": 1}`, "old", history.Unknown, "neither true nor false"},
	} {
		aborted = nil
		var (
			value string
			err   error
		)
		if c.cas {
			value, err = register.CompareAndSet(t.Context(), c.key, "old", "new")
		} else {
			value, err = register.Read(t.Context(), c.key)
		}
		if value != c.value || workloads.OutcomeOf(err) != c.outcome || (aborted == nil) != (c.aborts == "") || !strings.Contains(fmt.Sprint(aborted), c.aborts) {
			t.Errorf("%s: got %q and %v, and the run ended with %v", c.key, value, err, aborted)
		}
	}
}
