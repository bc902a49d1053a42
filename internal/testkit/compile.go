package testkit

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Compile builds C source as dir/name, and returns that path.
func Compile(t *testing.T, dir, name, source string, flags ...string) string {
	t.Helper()
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("needs a C compiler to make a dynamically linked program")
	}
	out := filepath.Join(dir, name)
	cc := exec.Command("cc", append([]string{"-o", out, "-x", "c", "-", "-x", "none"}, flags...)...)
	cc.Stdin = strings.NewReader(source)
	if said, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("cc: %v\n%s", err, said)
	}
	return out
}
