package etcd

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

type member struct {
	ID        uint64
	Name      string
	PeerURLs  []string
	IsLearner bool
}

// raftStatus is read in one piece from Raft itself. The Status request would
// pair the present leader with the term of the last applied entry.
type raftStatus struct {
	ID   string
	Lead string
	Term uint64
}

func (c *conn) raftStatus(ctx context.Context) (raftStatus, error) {
	type vars struct {
		Status raftStatus `json:"raft.status"`
	}
	answer, _, err := systems.GetJSON[vars](ctx, c.client, "/debug/vars")
	return answer.Status, err
}

// members asks the peer port, which gives the node's own list on every version
// and on learners. MemberList goes through the quorum.
func (c *conn) members(ctx context.Context) ([]history.Member, string, error) {
	list, raw, err := systems.GetJSON[[]member](ctx, c.peer, "/members")
	members := make([]history.Member, len(list))
	for i, m := range list {
		members[i] = history.Member{ID: formatID(m.ID), Name: m.Name, Status: history.Alive, Role: history.Voter}
		if m.IsLearner {
			members[i].Role = history.Learner
		}
		if len(m.PeerURLs) > 0 {
			if u, err := url.Parse(m.PeerURLs[0]); err == nil {
				members[i].Addr = c.addressOf(u.Hostname())
			}
		}
	}
	return members, raw, err
}

func (c *conn) View(ctx context.Context, _ string) (history.View, error) {
	members, raw, err := c.members(ctx)
	if err != nil {
		return history.View{}, err
	}
	view := history.View{Members: members, Raw: raw}
	// The client port opens only once the node has reached a quorum. Until then
	// its list of members is still its opinion.
	if _, err := c.ready(ctx, rootUser); err != nil {
		return view, nil
	}
	status, err := c.raftStatus(ctx)
	if status.Lead != "0" {
		view.Leader = status.Lead
	}
	view.Term = status.Term
	return view, err
}

// Serve is a linearizable read. A learner refuses those, so it serves if it
// follows a leader and can read locally.
func (c *conn) Serve(ctx context.Context) error {
	probe := &pb.RangeRequest{Key: []byte("sunder-probe")}
	_, err := pb.NewKVClient(c).Range(led(ctx), probe)
	if is(err, rpctypes.ErrGRPCNotSupportedForLearner) {
		probe.Serializable = true
		_, err = pb.NewKVClient(c).Range(led(ctx), probe)
	}
	return err
}

func (c *conn) Identify(ctx context.Context) (string, error) {
	members, _, err := c.members(ctx)
	for _, m := range members {
		if m.Addr == c.endpoint.Node.Addr {
			return m.ID, nil
		}
	}
	return "", errors.Join(err, errors.New("the node does not list itself"))
}

func (c *conn) Goroutines(ctx context.Context) ([]byte, error) {
	return c.client.Do(ctx, http.MethodGet, "/debug/pprof/goroutine?debug=2", nil, nil)
}

// formatID writes an ID as etcd's logs and etcdctl do.
func formatID(id uint64) string { return strconv.FormatUint(id, 16) }
