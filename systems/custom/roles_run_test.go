package custom_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/trust"
	"github.com/sunder-harness/sunder/results"
)

func TestASystemOfSeveralRolesRunsByName(t *testing.T) {
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		t.Skip("needs Debian's Python")
	}
	t.Setenv("SUNDER_SUDO_PASSWORD", "not for drivers")
	r := sundertest.Pass(t, `system: testdata/shop.yaml
set: {level: LOCAL_QUORUM}
steps:
  - {exec: {nodes: leader of cluster, run: [sh, -c, 'echo $(id -u) $SHOP_PASSWORD']}, when: 3s}
  - {dns: {nodes: all front, answer: nxdomain}, for: 3s}
  - {restart: {nodes: n2, address: renew}}
  - wait: 2s`, harness.Options{})
	h, err := results.Folder{Dir: r.Dir}.History()
	expect.NoError(t, err)
	var told []string
	for _, e := range h.Events {
		switch s, op := e.Step, e.Op; {
		case s != nil && s.Outcome == history.OK && s.Parent == 0 && s.Verb != "restart" && s.Verb != "heal" && s.Verb != "wait":
			told = append(told, s.Text+": "+s.Probe)
		case op != nil && op.Outcome == history.OK && (op.ServedBy != "n3" || op.Detail != "[redacted] None"):
			t.Fatalf("an operation was served by %q, with the detail %q", op.ServedBy, op.Detail)
		}
	}
	want := `start n3: the server was started
start n1: the server was started
start n2: the server was started
set the cluster up: it succeeded on n3
run sh on n1: n1 printed "4321 [redacted]"
answer the DNS queries of n1 and n2 with NXDOMAIN: the nodes ask their agents' resolvers`
	if got := strings.Join(told, "\n"); got != want {
		t.Errorf("the steps were\n%s", got)
	}
	log, err := os.ReadFile(filepath.Join(r.Dir, "nodes", "n1", "stand-in.log"))
	if err != nil || !strings.Contains(string(log), "as 4321 at ['LOCAL_QUORUM'] with [redacted]") {
		t.Errorf("n1 logged %.300s (%v)", log, err)
	}
	if !trust.GrantedCommand([]string{"sh", "-c", "echo $(id -u) $SHOP_PASSWORD"}) || trust.GrantedCommand([]string{"sh", "-c", "echo never run"}) {
		t.Error("a replay would not tell the command that has run from another")
	}
}
