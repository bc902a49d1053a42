//go:build linux

package scylla_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// standInCluster is all that the stand-in's nodes know. They share it as one
// file, so they never disagree and no partition affects them. It shows that the
// adapter and the harness fit together, and nothing about Scylla.
type standInCluster struct {
	Version string
	// Haunting, if set, is how long after its successor's decommission a replaced
	// member owns tokens again.
	Haunting time.Duration

	Members   []*standInMember
	Schema    []string
	Registers map[string]string
	Sets      map[string][]int64
	// Changes lists the changes of membership that were asked for.
	Changes []string
}

type standInMember struct {
	ID, Addr string
	// Status is as in gossip, or "replaced" for a member that gossip has dropped.
	Status string
	// Predecessor is the ID of the member that this one replaced.
	Predecessor string
	Returns     time.Time
}

func (m *standInMember) active() bool { return m.Status == "NORMAL" || m.Status == "BOOT" }

func (m *standInMember) ghost() bool { return !m.Returns.IsZero() && time.Now().After(m.Returns) }

func (c *standInCluster) find(match func(*standInMember) bool) *standInMember {
	if i := slices.IndexFunc(c.Members, match); i >= 0 {
		return c.Members[i]
	}
	return nil
}

func (c *standInCluster) owners() []*standInMember {
	return slices.DeleteFunc(slices.Clone(c.Members), func(m *standInMember) bool { return !m.active() && !m.ghost() })
}

// standInHome is the folder that holds a standInCluster.
type standInHome string

func (h standInHome) path(name string) string { return filepath.Join(string(h), name) }

func (h standInHome) load() (*standInCluster, error) {
	data, err := os.ReadFile(h.path("cluster.json"))
	if err != nil {
		return nil, err
	}
	var c standInCluster
	return &c, json.Unmarshal(data, &c)
}

// save renames, so that a kill never leaves half a file.
func (h standInHome) save(c *standInCluster) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(h.path("next.json"), data, 0o600), os.Rename(h.path("next.json"), h.path("cluster.json")))
}

// change saves what edit did, unless that fails.
func (h standInHome) change(edit func(*standInCluster) error) error {
	lock, err := h.lock("cluster", unix.LOCK_EX)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	c, err := h.load()
	if err != nil {
		return err
	}
	if err := edit(c); err != nil {
		return err
	}
	return h.save(c)
}

func (h standInHome) lock(name string, how int) (*os.File, error) {
	f, err := os.OpenFile(h.path(name+".lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// alive is the failure detector: a node holds its address's lock while it runs.
func (h standInHome) alive(m *standInMember) bool {
	lock, err := h.lock(m.Addr, unix.LOCK_SH|unix.LOCK_NB)
	if err == nil {
		_ = lock.Close()
	}
	return m.active() && errors.Is(err, unix.EWOULDBLOCK)
}
