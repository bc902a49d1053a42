package cli

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestTheAgentIsFoundBesideTheProgram(t *testing.T) {
	unpacked, err := filepath.EvalSymlinks(t.TempDir())
	program, agent, link := filepath.Join(unpacked, "sunder"), filepath.Join(unpacked, "sunder-linux-arm64"), filepath.Join(t.TempDir(), "link")
	if err := errors.Join(err, os.WriteFile(program, nil, 0o700), os.WriteFile(agent, nil, 0o700), os.Symlink(program, link)); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ program, goos, goarch, want string }{
		{program, "darwin", "arm64", agent},
		{link, "darwin", "arm64", agent},
		{program, "darwin", "amd64", ""},
		{program, "linux", "arm64", ""},
	} {
		if got := agentBeside(c.program, c.goos, c.goarch); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
