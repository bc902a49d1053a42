package etcd

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// current finds a member in the node's list, after a linearizable read has
// shown that the list is not behind. Its error is definite: nothing was changed.
func (c *conn) current(ctx context.Context, match func(history.Member) bool) (history.Member, bool, error) {
	if _, err := pb.NewKVClient(c).Range(led(ctx), &pb.RangeRequest{Key: []byte("sunder-probe")}); err != nil {
		return history.Member{}, false, workloads.Definite(err)
	}
	members, _, err := c.members(ctx)
	if i := slices.IndexFunc(members, match); i >= 0 {
		return members[i], true, nil
	}
	return history.Member{}, false, workloads.Definite(err)
}

func (c *conn) Announce(ctx context.Context, m history.Member) (string, error) {
	// A member with no name has been announced and has never started.
	known, ok, err := c.current(ctx, func(k history.Member) bool { return k.Addr == m.Addr && k.Name == "" })
	if ok || err != nil {
		return known.ID, err
	}
	resp, err := pb.NewClusterClient(c).MemberAdd(ctx, &pb.MemberAddRequest{
		PeerURLs:  []string{c.peerURL(m.Addr)},
		IsLearner: m.Role == history.Learner,
	})
	if err != nil {
		return "", err
	}
	return formatID(resp.Member.ID), nil
}

func (c *conn) Remove(ctx context.Context, m history.Member) error {
	id, err := parseID(m)
	if err != nil {
		return err
	}
	if _, ok, err := c.current(ctx, func(k history.Member) bool { return k.ID == m.ID }); !ok {
		return err
	}
	_, err = pb.NewClusterClient(c).MemberRemove(ctx, &pb.MemberRemoveRequest{ID: id})
	return err
}

func (c *conn) Promote(ctx context.Context, m history.Member) error {
	id, err := parseID(m)
	if err != nil {
		return err
	}
	if _, ok, err := c.current(ctx, func(k history.Member) bool { return k.ID == m.ID && k.Role == history.Voter }); ok || err != nil {
		return err
	}
	if err := c.mayPromote(ctx); err != nil {
		return err
	}
	_, err = pb.NewClusterClient(c).MemberPromote(ctx, &pb.MemberPromoteRequest{ID: id})
	if is(err, rpctypes.ErrGRPCMemberNotLearner) {
		return nil
	}
	return err
}

func (c *conn) Readdress(ctx context.Context, m history.Member) error {
	id, err := parseID(m)
	if err != nil {
		return err
	}
	if _, ok, err := c.current(ctx, func(k history.Member) bool { return k.ID == m.ID && k.Addr == m.Addr }); ok || err != nil {
		return err
	}
	_, err = pb.NewClusterClient(c).MemberUpdate(ctx, &pb.MemberUpdateRequest{ID: id, PeerURLs: []string{c.peerURL(m.Addr)}})
	return err
}

func (c *conn) MoveLeader(ctx context.Context, to history.Member) error {
	id, err := parseID(to)
	if err != nil {
		return err
	}
	_, err = pb.NewMaintenanceClient(c).MoveLeader(ctx, &pb.MoveLeaderRequest{TargetID: id})
	return err
}

func parseID(m history.Member) (uint64, error) {
	id, err := strconv.ParseUint(m.ID, 16, 64)
	if err != nil {
		return 0, workloads.Definite(fmt.Errorf("the ID of %s is not known yet", m.Name))
	}
	return id, nil
}
