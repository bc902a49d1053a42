package etcd

import (
	"slices"
	"testing"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/systems"
)

func TestOldVersionsAreAllowedOnARM(t *testing.T) {
	adapter, err := configure(systems.Config{})
	expect.NoError(t, err)
	for version, want := range map[string]bool{"v3.4.37": true, "v3.5.0": false} {
		setup, err := adapter.Launch(systems.Launch{Self: history.Identity{Version: version}, Program: func(name string) string { return name }})
		expect.NoError(t, err)
		if env := setup.Processes[0].Env; slices.Contains(env, "ETCD_UNSUPPORTED_ARCH=arm64") != want {
			t.Errorf("%s starts with %q", version, env)
		}
	}
}
