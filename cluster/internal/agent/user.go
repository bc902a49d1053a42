//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// account is who a process runs as.
type account struct {
	uid, gid int
	groups   []uint32
	home     string
}

// findAccount reads "USER" or "USER:GROUP", each a name or a number, as Docker does.
func findAccount(spec string) (account, error) {
	name, group, hasGroup := strings.Cut(spec, ":")
	a := account{home: "/"}
	var (
		found *user.User
		err   error
	)
	a.uid, err = strconv.Atoi(name)
	if err == nil {
		// A number need not be in /etc/passwd.
		found, _ = user.LookupId(name)
	} else if found, err = user.Lookup(name); err != nil {
		return a, fmt.Errorf("the node has no user %q", name)
	}
	if found != nil {
		a.home = found.HomeDir
		a.uid, _ = strconv.Atoi(found.Uid)
		a.gid, _ = strconv.Atoi(found.Gid)
	}
	if hasGroup {
		a.gid, err = findGroup(group)
		return a, err
	}
	if found != nil {
		ids, _ := found.GroupIds() // a machine without /etc/group has none
		for _, id := range ids {
			gid, _ := strconv.Atoi(id)
			a.groups = append(a.groups, uint32(gid))
		}
	}
	return a, nil
}

func findGroup(name string) (int, error) {
	if gid, err := strconv.Atoi(name); err == nil {
		return gid, nil
	}
	found, err := user.LookupGroup(name)
	if err != nil {
		return 0, fmt.Errorf("the node has no group %q", name)
	}
	return strconv.Atoi(found.Gid)
}

// mayChangeUser is false in the namespaces of the local and ssh runtimes, which have
// one user or forbid a change of groups.
func mayChangeUser() bool {
	mapping, _ := os.ReadFile("/proc/self/uid_map")
	return !strings.HasSuffix(strings.TrimSpace(string(mapping)), " 1") && !holds("/proc/self/setgroups", "deny\n")
}

// become returns the attributes that start a process as the account, and gives it the node's directory.
func (a account) become(dir string) (*syscall.SysProcAttr, error) {
	switch {
	case a.uid == 0 && a.gid == 0:
		return &syscall.SysProcAttr{}, nil
	case !mayChangeUser():
		// In a namespace of its own root goes by the account's number, and so owns its files already.
		return &syscall.SysProcAttr{
			Cloneflags:  syscall.CLONE_NEWUSER,
			UidMappings: []syscall.SysProcIDMap{{ContainerID: a.uid, Size: 1}},
			GidMappings: []syscall.SysProcIDMap{{ContainerID: a.gid, Size: 1}},
		}, nil
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(a.uid), Gid: uint32(a.gid), Groups: a.groups}}, a.takeOver(dir)
}

// takeOver makes the account the owner of what root has below a directory, such as the files that the controller wrote.
func (a account) takeOver(dir string) error {
	if dir == "" {
		return nil
	}
	return filepath.WalkDir(dir, func(path string, e fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = e.Info()
		}
		if err == nil && info.Sys().(*syscall.Stat_t).Uid == 0 {
			err = os.Lchown(path, a.uid, a.gid)
		}
		// Another process of the node may be running.
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}
