package cli

import (
	"os"
	"path/filepath"
	"runtime"

	urfave "github.com/urfave/cli/v2"
)

func agentFlag() urfave.Flag {
	self, _ := os.Executable() // then no agent is found
	return &urfave.StringFlag{Name: "agent", Usage: "the `PATH` of a Linux build of sunder, if this is not one", Value: agentBeside(self, runtime.GOOS, runtime.GOARCH)}
}

// agentBeside finds the Linux build that comes with a program for another
// system, as in sunder-linux-arm64. It returns "" if there is none, or no need.
func agentBeside(program, goos, goarch string) string {
	if goos == "linux" {
		return ""
	}
	// What is on the PATH is often a link into the unpacked archive.
	program, err := filepath.EvalSymlinks(program)
	if err != nil {
		return ""
	}
	agent := program + "-linux-" + goarch
	if info, err := os.Stat(agent); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	return agent
}
