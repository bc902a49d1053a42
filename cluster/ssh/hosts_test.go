package ssh

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hostsIn reads a hosts file as far as is possible without connecting.
func hostsIn(t *testing.T, text string) ([]string, error) {
	file := filepath.Join(t.TempDir(), "my hosts")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := ReadConfig(file)
	if err != nil {
		return nil, err
	}
	config.SSHConfig = os.DevNull
	r, err := New(config)
	if err != nil {
		return nil, err
	}
	return r.Hosts(), nil
}

func TestHostsFilesAsPeopleWriteThem(t *testing.T) {
	for _, text := range []string{"format: 1\nhosts: [db1, me@db2:22]", "\ufeffHosts: db1, me@db2:22\r\n", "- db1\n- host: me@db2:22\n"} {
		if got, err := hostsIn(t, text); err != nil || !slices.Equal(got, []string{"db1", "me@db2:22"}) {
			t.Errorf("%q: read as %q, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"db1\ndb2\n":          `a line of its own, after "- "`,
		"- db1\n- DB1\n":      ":2: DB1 is listed twice",
		"zones: 3\nformat: 2": "hosts format 2 is newer than this sunder",
	} {
		if _, err := hostsIn(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
