package verbs_test

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

// The fake keeps one copy of its keys, so a forced cluster loses none.

func (c *fakeConn) Write(_ context.Context, key, value string) error {
	return c.ask("write", func() {
		if c.f.keys == nil {
			c.f.keys = map[string]string{}
		}
		c.f.keys[key] = value
	})
}

func (c *fakeConn) Read(_ context.Context, key string) (value string, err error) {
	err = c.ask("read", func() { value = c.f.keys[key] })
	return value, err
}

func (c *fakeConn) ReadLocal(_ context.Context, key string) (value string, err error) {
	err = c.ask("view", func() { value = c.f.keys[key] })
	return value, err
}

func (c *fakeConn) TakeBackup(context.Context, string) ([]byte, error) {
	var keys map[string]string
	if err := c.ask("backup", func() { keys = maps.Clone(c.f.keys) }); err != nil {
		return nil, err
	}
	return json.Marshal(keys)
}

func (c *fakeConn) Restore(_ context.Context, b systems.Backup) error {
	var keys map[string]string
	return errors.Join(json.Unmarshal(b.Data, &keys), c.ask("restore", func() { c.f.keys = keys }))
}

func (c *fakeConn) Force(_ context.Context, l systems.Launch) ([]systems.File, error) {
	defer c.f.lock()()
	if c.f.refuses["force"] {
		return nil, errors.New("not now")
	}
	c.f.found(l.Members)
	return nil, nil
}

// Unpack is left out of the bare fake, which must therefore restore into a running cluster.
func (c handsOver) Unpack(_ context.Context, _ systems.Launch, b systems.Backup) error {
	defer c.f.lock()()
	c.f.keys = nil
	return json.Unmarshal(b.Data, &c.f.keys)
}

func (c *fakeConn) Prune(ctx context.Context, m history.Member) error { return c.Remove(ctx, m) }

// found begins a cluster of voters.
func (c *fakeCluster) found(voters []history.Identity) {
	c.members = nil
	for _, id := range voters {
		c.members = append(c.members, history.Member{ID: id.ID, Name: id.Name, Addr: id.Addr, Status: history.Alive, Role: history.Voter})
	}
}

// isRefounded reports whether a launch is the first of a cluster that begins with new data.
func (c *fakeCluster) isRefounded(l systems.Launch) bool {
	first := !slices.Equal(c.founders, l.First)
	c.founders = l.First
	return first
}

func (fakeAdapter) CheckSetting(s systems.KeyValue) error {
	if s.Key == "name" {
		return errors.New("sunder decides the name")
	}
	return nil
}
