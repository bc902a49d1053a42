//go:build linux

package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sunder-harness/sunder/cluster"
)

// Available makes a node and uses it, since too many things can forbid one to ask them all.
func (r runtime) Available(ctx context.Context) (err error) {
	network, err := r.Create(ctx, cluster.Spec{Run: "trial", Nodes: []string{"trial"}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, network.Close(context.WithoutCancel(ctx))) }()
	node, err := cluster.Connect(ctx, network.Slots()[0], false, cluster.Hooks{})
	if err == nil {
		defer discard(node)
		err = node.SetRules(ctx, []cluster.Rule{{From: network.Addresses().Client, Action: cluster.Reset}})
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%w; if nftables is missing, load it with: sudo modprobe -a nf_tables nft_reject_ipv4", err)
	}
	return err
}

// obstacles are the settings with which distributions forbid user namespaces.
var obstacles = []struct {
	sysctl, forbids, allows string
	// rootToo is set if the setting binds root as well.
	rootToo bool
	what    string
}{
	{"user.max_user_namespaces", "0", "15000", true, "user namespaces are turned off"},
	{"user.max_net_namespaces", "0", "15000", true, "network namespaces are turned off"},
	{"kernel.unprivileged_userns_clone", "0", "1", false, "user namespaces are for root only"},
	{"kernel.apparmor_restrict_unprivileged_userns", "1", "0", false, "AppArmor restricts user namespaces"},
}

// advise adds to a failure to make nodes what may mend it.
func advise(err error) error {
	if advice := adviceFor(err, os.DirFS("/proc/sys"), os.Geteuid() == 0); advice != "" {
		return fmt.Errorf("%w; %s", err, advice)
	}
	return err
}

// adviceFor reads the text of err, which may have come from another process.
func adviceFor(err error, sysctls fs.FS, root bool) string {
	says := func(errno unix.Errno) bool { return strings.Contains(err.Error(), errno.Error()) }
	if says(unix.EOPNOTSUPP) {
		return "the kernel may lack a module: try sudo modprobe -a bridge veth"
	}
	if !says(unix.EPERM) && !says(unix.EACCES) && !says(unix.ENOSPC) {
		return ""
	}
	for _, o := range obstacles {
		value, _ := fs.ReadFile(sysctls, strings.ReplaceAll(o.sysctl, ".", "/"))
		if strings.TrimSpace(string(value)) == o.forbids && (o.rootToo || !root) {
			return fmt.Sprintf("%s: allow them with sudo sysctl -w %s=%s, or use --runtime docker", o.what, o.sysctl, o.allows)
		}
	}
	if says(unix.ENOSPC) {
		return "there are too many namespaces: run sunder clean, or raise the limits that sysctl user lists"
	}
	return "inside a container, the local runtime needs --security-opt seccomp=unconfined, apparmor=unconfined and systempaths=unconfined"
}
