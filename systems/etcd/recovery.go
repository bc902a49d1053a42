package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/systems"
)

// utility is the program that restores a snapshot.
const utility = "etcdutl"

func (c *conn) ReadLocal(ctx context.Context, key string) (string, error) {
	resp, err := pb.NewKVClient(c).Range(ctx, &pb.RangeRequest{Key: []byte(key), Serializable: true})
	return valueOf(resp), err
}

// TakeBackup is what "etcdctl snapshot save" does. The stream ends with the checksum that a restore verifies.
func (c *conn) TakeBackup(ctx context.Context, _ string) (data []byte, _ error) {
	stream, err := pb.NewMaintenanceClient(c).Snapshot(ctx, &pb.SnapshotRequest{})
	for err == nil {
		var chunk *pb.SnapshotResponse
		chunk, err = stream.Recv()
		data = append(data, chunk.GetBlob()...)
	}
	if errors.Is(err, io.EOF) {
		return data, nil
	}
	return nil, classify(err)
}

// Unpack gives each restored cluster a token of its own. It then has new IDs, and the old
// members cannot be taken for its own.
func (c *conn) Unpack(ctx context.Context, l systems.Launch, b systems.Backup) error {
	args, own := []string{"snapshot", "restore", b.File, "--initial-cluster-token=" + b.Token}, c.place(l)
	for _, key := range []string{"name", "data-dir", "initial-cluster", "initial-advertise-peer-urls"} {
		args = append(args, fmt.Sprintf("--%s=%v", key, own[key]))
	}
	out, err := c.endpoint.Run(ctx, cluster.Process{Name: utility, Path: l.Program(utility), Args: args})
	if err != nil {
		c.endpoint.Abort(fmt.Errorf("run %s on %s: %w", utility, l.Self.Node, err))
		return err
	}
	if out.Code != 0 {
		said := strings.TrimSpace(string(out.Stderr))
		return fmt.Errorf("%s exited with status %d: %s", utility, out.Code, text.Shorten(said[strings.LastIndex(said, "\n")+1:], 300))
	}
	return nil
}

// Force has nothing to prepare, since all that etcd needs is a flag at the start.
func (*conn) Force(context.Context, systems.Launch) ([]systems.File, error) { return nil, nil }
