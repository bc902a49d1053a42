package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// upgrade follows etcd's rules. The cluster's version rises once every member
// runs a newer minor version, and a member older than that refuses to start.
// Only from 3.6 can it be lowered again.
func upgrade(from, to string) (systems.Rollback, error) {
	switch apart := servers.MinorsApart(from, to); {
	case apart > 1:
		return systems.NoRollback, errors.New("etcd supports upgrades by one minor version at a time")
	case apart == 1 && !servers.AtLeast(to, "v3.6.0"):
		return systems.RollbackWhileMixed, nil
	}
	return systems.RollbackAlways, nil
}

func (c *conn) ReadyFor(ctx context.Context, version, oldest string) error {
	apart := servers.MinorsApart(oldest, version)
	if apart == 0 || !servers.AtLeast(oldest, "v3.5.0") {
		return nil
	}
	// This is a linearizable read, so the versions below are not behind.
	downgrading, _, err := systems.GetJSON[bool](ctx, c.peer, "/downgrade/enabled")
	if err != nil {
		return err
	}
	now, _, err := systems.GetJSON[struct {
		Cluster string `json:"etcdcluster"`
		Storage string `json:"storage"`
	}](ctx, c.client, "/version")
	if err != nil {
		return err
	}
	ask := func(action pb.DowngradeRequest_DowngradeAction, waiting string) error {
		if _, err := pb.NewMaintenanceClient(c).Downgrade(ctx, &pb.DowngradeRequest{Action: action, Version: series(version)}); err != nil {
			return fmt.Errorf("%s: %w", waiting, err)
		}
		return errors.New(waiting)
	}
	switch {
	case apart > 0 && downgrading:
		return ask(pb.DowngradeRequest_CANCEL, "a downgrade is still enabled")
	case apart > 0:
		return nil
	case downgrading && now.Cluster == series(version) && now.Storage == series(version):
		return nil
	// Asked before the cluster's version has risen, etcd would refuse, and then raise it.
	case !downgrading && now.Cluster == series(oldest):
		return ask(pb.DowngradeRequest_ENABLE, "the downgrade is not enabled yet")
	}
	return fmt.Errorf("the cluster's version is %s, and that of the storage %s", now.Cluster, now.Storage)
}

// series writes v3.5.21 as etcd writes a cluster's version: 3.5.0.
func series(version string) string {
	major, rest, _ := strings.Cut(strings.TrimPrefix(version, "v"), ".")
	minor, _, _ := strings.Cut(rest, ".")
	return major + "." + minor + ".0"
}
