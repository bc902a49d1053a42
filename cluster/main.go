package cluster

import (
	"fmt"
	"os"
	"runtime/debug"

	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

const module = "github.com/sunder-harness/sunder"

// Main lets a program serve as the agent. Call it first in main or TestMain. It
// returns at once unless SUNDER_AGENT is set, and otherwise never.
//
// With SUNDER_AGENT=stdio the program must be the first process of a container,
// and its stream is standard input and output. Other values are internal.
func Main() {
	role := os.Getenv(wire.RoleVariable)
	if role == "" {
		return
	}
	if err := play(role); err != nil {
		fmt.Fprintln(os.Stderr, "sunder agent:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// release is set by the linker for a packaged build, which may be made without a checkout.
var release string

// Version returns the version of sunder in this build, or "devel" if it has none.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == module && m.Replace == nil && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return wire.Unversioned
}
