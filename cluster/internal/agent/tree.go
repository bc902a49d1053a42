//go:build linux

package agent

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A child's tree is the child and all its descendants. Parent IDs lead to most
// of them, but an orphan's parent is the agent, and its session, group,
// environment and namespaces are its own to change. So each child starts with a
// mark that its descendants inherit: a soft RLIMIT_LOCKS of its own. Linux has
// ignored that limit since 2.4.25, and setting it needs no privilege, as a cgroup would.

// highestMark is far above any number of locks, in case a program reads the limit.
const highestMark = 1 << 40

// withMark calls fork while the agent's own limit is the mark with this serial number, and returns the mark.
func withMark(serial uint64, fork func() error) (uint64, error) {
	var own unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_LOCKS, &own); err != nil {
		return 0, err
	}
	marked := unix.Rlimit{Cur: min(own.Max, highestMark) - serial, Max: own.Max}
	if err := unix.Setrlimit(unix.RLIMIT_LOCKS, &marked); err != nil {
		return 0, fmt.Errorf("mark the process by its limit on file locks: %w", err)
	}
	return marked.Cur, cmp.Or(fork(), unix.Setrlimit(unix.RLIMIT_LOCKS, &own))
}

// tree lists processes, each parent before its children. It includes zombies,
// whose other threads may still hold ports and files.
type tree []procfs.ProcStat

func (t tree) pids() []int {
	pids := make([]int, len(t))
	for i, p := range t {
		pids[i] = p.PID
	}
	return pids
}

// trees returns the tree of every child. It needs the reaper's lock.
func (r *reaper) trees() (map[*child]tree, error) {
	procs, err := r.proc.AllProcs()
	if err != nil {
		return nil, err
	}
	var all tree
	listed, children := map[int]bool{}, map[int]tree{}
	for _, p := range procs {
		if p.PID == 1 {
			continue
		}
		// A process that cannot be read has gone since the listing.
		if stat, err := p.Stat(); err == nil {
			all, listed[p.PID], children[stat.PPID] = append(all, stat), true, append(children[stat.PPID], stat)
		}
	}
	trees := map[*child]tree{}
	for _, root := range all {
		// A process with parent 0 has entered the node from outside, as a user's shell does.
		if root.PPID == 0 || listed[root.PPID] {
			continue
		}
		branch := tree{root}
		for i := 0; i < len(branch); i++ {
			branch = append(branch, children[branch[i].PID]...)
		}
		owner := r.ownerOf(root.PID)
		trees[owner] = append(trees[owner], branch...)
	}
	return trees, nil
}

// treeOf needs the reaper's lock.
func (r *reaper) treeOf(c *child) (tree, error) {
	trees, err := r.trees()
	return trees[c], err
}

// ownerOf returns the child that a process is, or that an orphan descends from.
// An orphan can lose its mark, since su resets limits. It then counts for the
// server that started last, so that a fault on the whole node still reaches it.
func (r *reaper) ownerOf(pid int) *child {
	if c := r.childWith(pid); c != nil {
		return c
	}
	p, err := r.proc.Proc(pid)
	if err != nil {
		return nil
	}
	limits, err := p.Limits()
	if err != nil {
		return nil
	}
	var lastServer *child
	for _, c := range r.children {
		if c.mark == limits.FileLocks {
			return c
		}
		if c.server != "" {
			lastServer = c
		}
	}
	return lastServer
}

// signal sends a signal once to each process.
func (t tree) signal(sig unix.Signal) {
	for _, p := range t {
		// It may have gone, and the probes find one that the signal did not reach.
		_ = unix.Kill(p.PID, sig)
	}
}

// force sends SIGSTOP or SIGKILL to each process and then to its group. The
// kernel lets no fork slip past a signal to a group, so this also catches a
// process that keeps forking and exiting.
func (t tree) force(sig unix.Signal) {
	t.signal(sig)
	var groups []int
	for _, p := range t {
		// Groups 0 and 1 would mean the agent's own, and every process.
		if p.PGRP > 1 && !slices.Contains(groups, p.PGRP) {
			groups = append(groups, p.PGRP)
			_ = unix.Kill(-p.PGRP, sig)
		}
	}
}

// resume continues children before their parents, since a parent such as su
// stops itself when it finds its child stopped.
func (t tree) resume() {
	reversed := slices.Clone(t)
	slices.Reverse(reversed)
	reversed.signal(unix.SIGCONT)
}
