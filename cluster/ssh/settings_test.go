package ssh

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sunder-harness/sunder/internal/expect"
)

// subtleConfigs say how to reach db2, in ways that a parser other than OpenSSH's gets wrong.
// DIR holds the file "more settings", which sets the user bob.
var subtleConfigs = map[string]string{
	"Match host db1,db2\n User bob":                                         "bob@db2:22",
	"Host db1\tdb2\n User bob":                                              "bob@db2:22",
	`Include "DIR/more settings"`:                                           "bob@db2:22",
	"Match host db2 exec false\n User bob\nHost *\n User ann":               "ann@db2:22",
	"Host db2\n ProxyCommand nc %h %p\nHost db*\n User ann\n ProxyJump db1": "ann@nc db2 22 db2:22",
}

func resolveIn(t *testing.T, config, name string) (*target, error) {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "config")
	expect.NoError(t, os.WriteFile(file, []byte(strings.ReplaceAll(config, "DIR", dir)+"\n"), 0o600))
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "more settings"), []byte("User bob\n"), 0o600))
	s, err := loadSettings(file)
	if err != nil {
		return nil, err
	}
	return s.resolve(name, nil, 0)
}

func wantLogin(t *testing.T, config, name, want string) {
	t.Helper()
	found, err := resolveIn(t, config, name)
	if err != nil {
		t.Errorf("%q: %v", config, err)
	} else if got := found.user + "@" + strings.TrimSpace(found.route()); got != want {
		t.Errorf("%q: got %s, want %s", config, got, want)
	}
}

func wantPlainLogins(t *testing.T) {
	t.Helper()
	const config = "Host db1 db2 \t# both\n\tHostName %h.test\n\tUser ann\n\tPort 2222\nHost db2\n\tProxyJump db1,me@127.0.0.1:23"
	wantLogin(t, config, "bob@db1:24", "bob@db1.test:24")
	wantLogin(t, config, "db2", "ann@db1.test:2222 127.0.0.1:23 db2.test:2222")
}

func TestSettingsAreThoseOfOpenSSH(t *testing.T) {
	if _, err := exec.LookPath("ssh"); err != nil {
		t.Skip("needs the ssh command")
	}
	wantPlainLogins(t)
	for config, want := range subtleConfigs {
		wantLogin(t, config, "db2", want)
	}
	wantLogin(t, "Match user bob\n Port 23", "bob@db2", "bob@db2:23")

	found, err := resolveIn(t, "UserKnownHostsFile \"/a b/c\" /d\nGlobalKnownHostsFile none", "db2")
	expect.NoError(t, err)
	if got := fmt.Sprintf("%q", found.knownHosts); got != `["/a b/c" "/d"]` {
		t.Errorf("the known hosts are in %s", got)
	}
	_, err = resolveIn(t, "Usr bob", "db2")
	expect.Error(t, err, "line 1: Bad configuration option")
}

func TestWithoutOpenSSHNoSettingIsMisread(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	wantPlainLogins(t)
	for config := range subtleConfigs {
		_, err := resolveIn(t, config, "db2")
		expect.Error(t, err, "install")
	}
}
