package custom

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

const withRegister = smallest + "register: {read: 'GET :80/k', write: 'PUT :80/k'}\n"

func TestMistakesInARecoveryAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		smallest + "recovery: {read: 'GET :80/'}":                                            `:7: a recovery is checked by keys`,
		smallest + "prune: PUT :80/":                                                         `:7: "prune" needs "remove"`,
		withRegister + "recovery: {backup: 'GET :80/'}":                                      `:8: "backup" and a way back`,
		withRegister + "recovery: {force: one}":                                              `:8: "force" needs "read"`,
		withRegister + "recovery: {force: al, read: 'GET :80/'}":                             `did you mean "all"?`,
		withRegister + "recovery: {backup: 'GET :80/', unpack: 'PUT :80/'}":                  `:8: the node is stopped`,
		withRegister + "recovery: {backup: 'GET :80/', restore: {ask: 'PUT :80/', body: x}}": `:8: the body of this request is the backup`,
	} {
		if _, err := Load(write(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestABackupOverHTTPComesBackByteForByte(t *testing.T) {
	const snapshot = "\x00\xff{{.Name}}\r\n"
	restored := make(chan []byte, 1)
	standIn := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Method == http.MethodPut {
			restored <- body
		}
		_, _ = io.WriteString(w, snapshot)
	}))
	defer standIn.Close()
	conn := adapterOf(t, withRegister+"recovery: {backup: 'GET :80/', restore: 'PUT :80/'}").Connect(systems.Endpoint{
		Node: history.Identity{Node: "n1", Addr: "127.0.0.1"},
		Dial: func(context.Context, netip.AddrPort) (net.Conn, error) {
			return net.Dial("tcp", standIn.Listener.Addr().String())
		},
	})
	defer func() { _ = conn.Close() }()
	data, err := conn.(systems.BackupTaker).TakeBackup(t.Context(), "")
	expect.NoError(t, err)
	expect.NoError(t, conn.(systems.Restorer).Restore(t.Context(), systems.Backup{Data: data}))
	if got := string(<-restored); got != snapshot {
		t.Errorf("restored %q", got)
	}
}

func TestAForcedStartHasItsFilesAndItsOwnSettings(t *testing.T) {
	a := adapterOf(t, strings.Replace(withRegister, `"]`, `", "{{if .Forced}}--force{{end}}", "{{.Set.mode}}"]`, 1)+`
settings: {mode: [fast, safe]}
recovery:
  read: GET :80/
  force: {survivors: all, files: {path: "{{.DataDir}}/peers", text: "{{range .Members}}{{.Number}}{{.Comma}}{{end}}"}}`)
	a.(*adapter).settings = map[string]string{"mode": "fast"}
	self := history.Identity{Node: "n2", Name: "n2"}
	l := systems.Launch{
		Self: self, Members: []history.Identity{self, {Node: "n3"}}, DataDir: "/data", Program: func(name string) string { return name },
		Forced: true, Set: []systems.KeyValue{{Key: "mode", Value: "safe"}},
	}
	files, err := a.Connect(systems.Endpoint{Node: self}).(systems.Forcer).Force(t.Context(), l)
	if err != nil || len(files) != 1 || files[0].Path != "/data/peers" || string(files[0].Data) != "2,3" {
		t.Errorf("got %q, %v", files, err)
	}
	for _, want := range [][]string{{"--name=n2", "--force", "safe"}, {"--name=n2", "fast"}} {
		setup, err := a.Launch(l)
		if err != nil || !slices.Equal(setup.Processes[0].Args, want) {
			t.Errorf("got %v, %v; want %q", setup.Processes, err, want)
		}
		l.Forced, l.Set = false, nil
	}
	if err := a.(systems.Adjustable).CheckSetting(systems.KeyValue{Key: "mode", Value: "saef"}); err == nil {
		t.Error("a value that is no choice was accepted")
	}
}
