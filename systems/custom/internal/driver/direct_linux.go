package driver

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
)

// startDirect starts the command as the leader of a process group.
func startDirect(cmd *exec.Cmd) (err error) {
	cmd.Path, err = exec.LookPath(cmd.Args[0])
	if err != nil {
		return fmt.Errorf("%w: the driver's image must have it", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd.Start()
}

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // they may be gone
}
