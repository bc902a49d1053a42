//go:build linux

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/internal/sandbox"
	"github.com/sunder-harness/sunder/cluster/internal/wire"
)

// hub is the process that holds a run's namespaces. Package sandbox is its inside.
type hub struct {
	process *os.Process
	control sandbox.Control
	output  *output
	exited  chan struct{}
}

func startHub(spec cluster.Spec, streams []*os.File) (*hub, error) {
	// Without this, a program that forgot Main would start copies of itself without end.
	if os.Getenv(wire.RoleVariable) != "" {
		return nil, errors.New("this program must call cluster.Main first thing in main or TestMain")
	}
	// This path works even after the file has been deleted.
	program := "/proc/self/exe"
	if spec.Agent != "" {
		var err error
		program, err = locate(spec.Agent)
		if err != nil {
			return nil, fmt.Errorf("the agent: %w", err)
		}
	}
	ours, theirs, err := sandbox.Pair(unix.SOCK_SEQPACKET)
	if err != nil {
		return nil, err
	}
	defer discard(theirs)
	h := &hub{control: sandbox.Control{UnixConn: ours}, output: &output{log: spec.Log}, exited: make(chan struct{})}
	cmd := &exec.Cmd{
		Path:       program,
		Args:       []string{"sunder-hub", spec.Run},
		Env:        append(marks(), "PATH="+os.Getenv("PATH")),
		Dir:        "/",
		Stderr:     h.output,
		ExtraFiles: append([]*os.File{theirs}, streams...),
		SysProcAttr: &syscall.SysProcAttr{
			// In a session of its own, the terminal's Ctrl-C reaches only the controller.
			Setsid:      true,
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWPID,
			UidMappings: idMap("/proc/self/uid_map", os.Geteuid()),
			GidMappings: idMap("/proc/self/gid_map", os.Getegid()),
		},
	}
	if err := cmd.Start(); err != nil {
		discard(ours)
		return nil, fmt.Errorf("make a user namespace: %w", err)
	}
	h.process = cmd.Process
	go func() {
		defer close(h.exited)
		_ = cmd.Wait()
	}()
	return h, nil
}

// idMap makes the caller root in the new namespace. Root itself keeps every ID
// if it may, or under sudo it could not read a program in its user's home.
func idMap(current string, id int) []syscall.SysProcIDMap {
	content, err := os.ReadFile(current)
	if err != nil || os.Geteuid() != 0 || !mayMapAll() {
		return []syscall.SysProcIDMap{{ContainerID: 0, HostID: id, Size: 1}}
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(string(content)) {
		var first, outside, size int
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return []syscall.SysProcIDMap{{ContainerID: 0, HostID: id, Size: 1}}
		}
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: first, HostID: first, Size: size})
	}
	return ranges
}

func mayMapAll() bool {
	const needed = 1<<unix.CAP_SETUID | 1<<unix.CAP_SETGID
	var sets [2]unix.CapUserData
	err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
	return err == nil && sets[0].Effective&needed == needed
}

// kill ends the hub. By the time it has exited, so has every process of the run.
func (h *hub) kill(ctx context.Context) error {
	defer discard(h.control)
	if err := h.process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	select {
	case <-h.exited:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// maxOutput is enough for an error or the top of a stack trace.
const maxOutput = 4 << 10

// output is the standard error of the hub and the agents, which are silent unless they fail.
type output struct {
	log  *zap.Logger
	mu   sync.Mutex
	head []byte
}

func (o *output) Write(p []byte) (int, error) {
	if o.log != nil {
		o.log.Warn("agent output", zap.ByteString("text", p))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.head = append(o.head, p[:min(len(p), maxOutput-len(o.head))]...)
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(string(o.head))
}
