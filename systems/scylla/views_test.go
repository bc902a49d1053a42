package scylla_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// standInForAnswers is a REST server with fixed answers, by path.
func standInForAnswers(t *testing.T, answers map[string]string) systems.Conn {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := answers[r.URL.Path]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprint(w, answer)
	}))
	t.Cleanup(server.Close)
	return connect(t, dialTo(server.Listener))
}

func wantMembers(t *testing.T, conn systems.Conn, layer string, want []history.Member) {
	t.Helper()
	view, err := conn.View(t.Context(), layer)
	check(t, err)
	if !slices.Equal(view.Members, want) {
		t.Errorf("got  %v\nwant %v", view.Members, want)
	}
}

func TestGossipStatuses(t *testing.T) {
	var (
		endpoints []string
		want      []history.Member
	)
	for i, c := range []struct {
		status string
		alive  bool
		want   history.Status
	}{
		{"NORMAL,-42", true, history.Alive},
		{"NORMAL,-42", false, history.Down},
		{"shutdown,true", true, history.Down},
		{"BOOT,7", true, history.Joining},
		{"BOOT,7", false, history.Down},
		{"UNKNOWN", true, history.Joining},
		{"LEAVING,7", true, history.Leaving},
		{"removing,id", false, history.Leaving},
		{"LEFT,7,1700000000", true, history.Left},
		{"removed,id,1700000000", false, history.Left},
	} {
		m := history.Member{ID: fmt.Sprint("id", i), Addr: fmt.Sprint("10.0.0.", i), Status: c.want}
		want = append(want, m)
		endpoints = append(endpoints, fmt.Sprintf(`{"addrs": %q, "is_alive": %t, "application_state": [
			{"application_state": 12, "value": %q}, {"application_state": 11, "value": "0"}, {"application_state": 0, "value": %q}]}`,
			m.Addr, c.alive, m.ID, c.status))
	}
	wantMembers(t, standInForAnswers(t, map[string]string{"/failure_detector/endpoints/": "[" + strings.Join(endpoints, ",") + "]"}), "gossip", want)
}

func TestTheRingListsOwnersOfTokens(t *testing.T) {
	answers := map[string]string{
		"/storage_service/tokens_endpoint": `[{"key": "1", "value": "a"}, {"key": "2", "value": "b"}, {"key": "3", "value": "a"}, {"key": "4", "value": "c"}]`,
		"/storage_service/host_id":         `[{"key": "a", "value": "A"}, {"key": "c", "value": "C"}, {"key": "tokenless", "value": "D"}]`,
		"/storage_service/nodes/joining":   `["b"]`,
		"/storage_service/nodes/leaving":   `["c"]`,
	}
	wantMembers(t, standInForAnswers(t, answers), "ring", []history.Member{
		{ID: "A", Addr: "a", Status: history.Alive},
		{Addr: "b", Status: history.Joining},
		{ID: "C", Addr: "c", Status: history.Leaving},
	})
}

func TestNoAnswerIsNotAnEmptyView(t *testing.T) {
	conn := standInForAnswers(t, nil)
	for _, layer := range []string{"gossip", "ring"} {
		if view, err := conn.View(t.Context(), layer); err == nil {
			t.Errorf("%s: got %v, want an error", layer, view)
		}
	}
}

func TestAStartingNodeVouchesForNothing(t *testing.T) {
	conn := standInForAnswers(t, map[string]string{
		"/storage_service/operation_mode": `"STARTING"`,
		"/storage_service/hostid/local":   `"00000000-0000-0000-0000-000000000000"`,
	})
	if id, err := conn.(systems.Identifier).Identify(t.Context()); err == nil {
		t.Errorf("took %q for an ID", id)
	}
	err := conn.(systems.Remover).Remove(t.Context(), history.Member{ID: "A"})
	if workloads.OutcomeOf(err) != history.Fail || !strings.Contains(err.Error(), "STARTING") {
		t.Errorf("a removal gave %v, want a failure that names the node's mode", err)
	}
}
