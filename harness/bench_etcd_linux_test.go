package harness_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/etcd"
)

const (
	// clients is the default for three nodes.
	clients = 6
	flatOut = "workload: gated\nrate: 0\ntime-limit: 1h\n"
	warmUp  = time.Second
)

func BenchmarkOverheadLoad(b *testing.B) {
	for _, runtime := range []cluster.Runtime{local.New(), docker.New()} {
		b.Run(runtime.Name(), func(b *testing.B) {
			for b.Loop() {
				loadEtcd(b, runtime)
			}
		})
	}
}

func loadEtcd(b *testing.B, runtime cluster.Runtime) {
	r := record(b, runtime, etcd.System(), flatOut, history.PhaseFaults)
	time.Sleep(warmUp)
	var (
		bare contender
		keys bareKeys
	)
	stop := bare.loop(clients, func(i int) func() bool {
		endpoint, ok := r.endpoints.Load(fmt.Sprintf("n%d", i%3+1))
		if !ok {
			b.Fatal("a node has no client")
		}
		return keys.client(b, endpoint.(systems.Endpoint))
	})
	time.Sleep(warmUp)
	// A turn is as long as the observer's interval, so each of sunder's has a round of it.
	alternate(&r.contender, &bare, 20, 500*time.Millisecond, []testkit.Process{testkit.Self()})
	stop()
	for _, conn := range keys.conns {
		_ = conn.Close()
	}
	r.stop()

	h, err := r.folder.History()
	expect.NoError(b, err)
	if j := harness.Judge(b.Context(), h, harness.Options{Workloads: r.workloads}); len(j.Findings) > 0 || bare.ops == 0 {
		b.Fatalf("findings %+v, and %d bare operations", j.Findings, bare.ops)
	}
	r.wantAllRecorded(b)
	b.ReportMetric(r.rate()/bare.rate(), "of-bare")
	testkit.Row("`%s` | %.0f | %.0f | %.2f | %.0f µs | %.0f µs",
		runtime.Name(), r.rate(), bare.rate(), r.rate()/bare.rate(), r.microsPerOp(), bare.microsPerOp())
}

// bareKeys is the register workload's mix, written straight on etcd's API stubs.
type bareKeys struct {
	conns  []*grpc.ClientConn
	values atomic.Int64
	seen   [3]atomic.Pointer[[]byte]
}

func (k *bareKeys) client(b *testing.B, endpoint systems.Endpoint) func() bool {
	conn, err := grpc.NewClient("passthrough:///"+endpoint.Node.Addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return endpoint.DialPort(ctx, 2379) }))
	expect.NoError(b, err)
	k.conns = append(k.conns, conn)
	kv := pb.NewKVClient(conn)
	led := metadata.AppendToOutgoingContext(b.Context(), rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
	return func() bool {
		// The server gets the same requests as from sunder: with a deadline, and for a leader.
		ctx, cancel := context.WithTimeout(led, time.Second)
		defer cancel()
		i := rand.IntN(len(k.seen))
		key, old := []byte("b"+strconv.Itoa(i)), k.seen[i].Load()
		value, draw := strconv.AppendInt(nil, k.values.Add(1), 10), rand.IntN(4)
		var (
			read *pb.RangeResponse
			err  error
		)
		switch {
		case draw < 2:
			read, err = kv.Range(ctx, &pb.RangeRequest{Key: key})
		case draw == 2 || old == nil:
			_, err = kv.Put(ctx, &pb.PutRequest{Key: key, Value: value})
		default:
			var answer *pb.TxnResponse
			answer, err = kv.Txn(ctx, &pb.TxnRequest{
				Compare: []*pb.Compare{{Key: key, Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: *old}}},
				Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: value}}}},
				Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: key}}}},
			})
			if err == nil {
				read = answer.Responses[0].GetResponseRange()
			}
		}
		if kvs := read.GetKvs(); len(kvs) > 0 {
			value = kvs[0].Value
		}
		k.seen[i].Store(&value)
		return err == nil
	}
}

// The observer is measured while the cluster settles, since the controller then
// also weighs every answer against all the others.
func BenchmarkOverheadObserver(b *testing.B) {
	for _, nodes := range []int{3, 9, 25} {
		b.Run(strconv.Itoa(nodes), func(b *testing.B) {
			for b.Loop() {
				observeEtcd(b, nodes)
			}
		})
	}
}

func observeEtcd(b *testing.B, nodes int) {
	r := record(b, local.New(), etcd.System(), fmt.Sprintf("nodes: %d\nworkload: none\ntime-limit: 1s\n", nodes), history.PhaseSettle)
	time.Sleep(warmUp)
	var agents, servers []testkit.Process
	for _, p := range testkit.Self().Descendants() {
		if strings.HasPrefix(filepath.Base(p.Args()[0]), "etcd") {
			servers, agents = append(servers, p), append(agents, p.Parent())
		}
	}
	if len(servers) != nodes {
		b.Fatalf("%d servers run", len(servers))
	}
	var unobserved contender
	before := r.historySize(b)
	alternate(&r.contender, &unobserved, 6, time.Second, []testkit.Process{testkit.Self()}, agents, servers)
	grown := r.historySize(b) - before
	r.stop()

	h, err := r.folder.History()
	expect.NoError(b, err)
	full := map[string]bool{}
	for _, e := range h.Events {
		if v := e.View; v != nil {
			full[v.Observer] = full[v.Observer] || len(v.Members) == nodes && v.Leader != ""
		}
	}
	for _, node := range h.Header.Nodes[:nodes] {
		if !full[node] {
			b.Fatalf("%s never gave a whole view", node)
		}
	}
	share := func(c *contender, group int) float64 { return 100 * c.cpu[group].Seconds() / c.took.Seconds() }
	cell := func(group int) string {
		return fmt.Sprintf("%.1f%% (%.1f%%)", share(&r.contender, group), share(&unobserved, group))
	}
	b.ReportMetric(share(&r.contender, 0)-share(&unobserved, 0), "controller-%")
	testkit.Row("%d | %s | %s | %s | %.0f kB/s", nodes, cell(0), cell(1), cell(2), float64(grown)/1e3/r.took.Seconds())
}

func (r *rig) historyPath() string { return filepath.Join(r.folder.Dir, "history.jsonl") }

func (r *rig) historySize(b *testing.B) int64 {
	info, err := os.Stat(r.historyPath())
	expect.NoError(b, err)
	return info.Size()
}
