package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// fleet has no membership changes of its own: a machine is listed while its
// fleetd reaches etcd. So an operator adds, moves and removes the machine's etcd.

const membersPath = "/v2/members"

type etcdMember struct {
	ID       string   `json:"id,omitempty"`
	Name     string   `json:"name,omitempty"`
	PeerURLs []string `json:"peerURLs"`
}

func (m etcdMember) at(addr string) bool { return slices.Contains(m.PeerURLs, etcdURL(addr, peerPort)) }

// findMember searches etcd's members, after a quorum read has shown that the
// list is not behind. Its error is definite: nothing was changed.
func (c *conn) findMember(ctx context.Context, match func(etcdMember) bool) (etcdMember, bool, error) {
	if _, err := c.Read(ctx, "probe"); err != nil {
		return etcdMember{}, false, workloads.Definite(err)
	}
	list, _, err := systems.GetJSON[struct{ Members []etcdMember }](ctx, c.etcd, membersPath)
	if i := slices.IndexFunc(list.Members, match); i >= 0 {
		return list.Members[i], true, nil
	}
	return etcdMember{}, false, workloads.Definite(err)
}

func (c *conn) sendPeerURL(ctx context.Context, method, path, addr string) error {
	body, err := json.Marshal(etcdMember{PeerURLs: []string{etcdURL(addr, peerPort)}})
	if err == nil {
		_, err = c.etcd.Do(ctx, method, path, jsonHeader(), body)
	}
	return err
}

func jsonHeader() http.Header { return http.Header{"Content-Type": {"application/json"}} }

// Announce returns the machine ID unchanged. etcd's own IDs are no concern of fleet's.
func (c *conn) Announce(ctx context.Context, m history.Member) (string, error) {
	if _, ok, err := c.findMember(ctx, func(k etcdMember) bool { return k.at(m.Addr) }); ok || err != nil {
		return m.ID, err
	}
	return m.ID, c.sendPeerURL(ctx, http.MethodPost, membersPath, m.Addr)
}

func (c *conn) Remove(ctx context.Context, m history.Member) error {
	known, ok, err := c.findMember(ctx, func(k etcdMember) bool { return k.at(m.Addr) })
	if ok {
		_, err = c.etcd.Do(ctx, http.MethodDelete, membersPath+"/"+known.ID, nil, nil)
	}
	return err
}

func (c *conn) Readdress(ctx context.Context, m history.Member) error {
	known, ok, err := c.findMember(ctx, func(k etcdMember) bool { return k.Name == m.Name })
	switch {
	case err != nil || known.at(m.Addr):
		return err
	case !ok:
		return workloads.Definite(fmt.Errorf("etcd has no member called %s", m.Name))
	}
	return c.sendPeerURL(ctx, http.MethodPut, membersPath+"/"+known.ID, m.Addr)
}
