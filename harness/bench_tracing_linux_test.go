package harness_test

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/cluster/clustertest"
	"github.com/sunder-harness/sunder/cluster/local"
	"github.com/sunder-harness/sunder/docker"
	"github.com/sunder-harness/sunder/internal/cluster/churn"
	"github.com/sunder-harness/sunder/internal/expect"
	"github.com/sunder-harness/sunder/internal/testkit"
	"github.com/sunder-harness/sunder/systems/etcd"
	"github.com/sunder-harness/sunder/systems/servers"
)

var (
	churnCycles = flag.Int("cycles", 0, "cycles of arming and disarming in TestEtcdSurvivesChurn, which is skipped without them")
	churnSeed   = flag.Uint64("churn-seed", 1, "seed of TestEtcdSurvivesChurn")
)

// BenchmarkOverheadBreakpoint compares the cost of a put while a point is armed and not hit with its cost while none is.
func BenchmarkOverheadBreakpoint(b *testing.B) {
	for b.Loop() {
		e := startLoneEtcd(b, local.New(), etcdProcess())
		e.cost(b, 2000)
		var plain, armed putCost
		// The order is ABBA, so that a drift of the server's speed favours neither.
		const turns, puts = 40, 1500
		for i := range turns {
			if i%4 == 0 || i%4 == 3 {
				plain.add(e.cost(b, puts))
				continue
			}
			_, err := e.node.Arm(b.Context(), cluster.Breakpoint{ID: 1, Process: "etcd", Point: "EtcdServer.DeleteRange"})
			expect.NoError(b, err)
			armed.add(e.cost(b, puts))
			progress, err := e.node.Disarm(b.Context(), 1)
			if err != nil || progress.Hits > 0 {
				b.Fatalf("the breakpoint came to %+v: %v", progress, err)
			}
		}
		ratio := armed.serverMicros() / plain.serverMicros()
		b.ReportMetric(ratio, "of-unarmed")
		testkit.Row("a point armed and not hit | %.0f µs | %.0f µs | %.2f | %.1f µs",
			armed.serverMicros(), plain.serverMicros(), ratio, armed.agentMicros()-plain.agentMicros())
	}
}

// BenchmarkOverheadTracking compares the cost of a put on a server whose syncs are tracked with that on one beside it.
func BenchmarkOverheadTracking(b *testing.B) {
	for b.Loop() {
		servers := []*loneEtcd{
			startLoneEtcd(b, local.New(), etcdProcess()),
			startLoneEtcd(b, local.New(), etcdProcess(), func(n *cluster.Node) error { return n.TrackDisk(b.Context(), 30*time.Second) }),
		}
		var costs [2]putCost
		const turns, puts = 80, 1500
		for i := range turns {
			which := (i + 1) / 2 % 2
			costs[which].add(servers[which].cost(b, puts))
		}
		plain, tracked := costs[0], costs[1]
		ratio := tracked.serverMicros() / plain.serverMicros()
		b.ReportMetric(ratio, "of-untracked")
		testkit.Row("syncs tracked for a power loss | %.0f µs | %.0f µs | %.2f | %.1f µs",
			tracked.serverMicros(), plain.serverMicros(), ratio, tracked.agentMicros()-plain.agentMicros())
	}
}

func TestEtcdSurvivesChurn(t *testing.T) {
	if *churnCycles == 0 {
		t.Skip("takes minutes: run make churn")
	}
	for _, runtime := range []cluster.Runtime{local.New(), docker.New()} {
		t.Run(runtime.Name(), func(t *testing.T) {
			e := startLoneEtcd(t, runtime, etcdProcess())
			ctx, stop := context.WithCancel(t.Context())
			var load sync.WaitGroup
			defer load.Wait()
			defer stop()
			for range clients {
				// A put may time out during a hold. The churn asks for one that must not.
				load.Go(func() {
					for ctx.Err() == nil {
						_ = e.put(ctx, "load", "value")
					}
				})
			}
			holds := churn.Run(t, churn.Server{
				Node: e.node, Process: "etcd",
				Busy: []cluster.Breakpoint{
					{Point: "EtcdServer.Put"}, {Point: "WAL.Save"}, {Point: "WAL.Save", Return: true}, {Point: "storeTxnWrite.put"}, {Point: "raftLog.lastIndex"},
				},
				Others: []cluster.Breakpoint{{Point: "EtcdServer.DeleteRange"}, {Point: "batchTx.commit", Return: true}},
				Serve:  e.readsItsWrite,
			}, *churnCycles, *churnSeed)
			if holds == 0 {
				t.Error("nothing was held")
			}
			t.Logf("%d cycles with %d holds", *churnCycles, holds)
		})
	}
}

// loneEtcd is a cluster of one member, without the harness.
type loneEtcd struct {
	node *cluster.Node
	kv   pb.KVClient
	// server is known only on the local runtime.
	server testkit.Process
}

func etcdProcess() cluster.Process {
	return cluster.Process{Name: "etcd", Path: "etcd", Args: []string{
		"--data-dir", cluster.DataDir, "--listen-client-urls", "http://0.0.0.0:2379", "--advertise-client-urls", "http://127.0.0.1:2379",
	}}
}

// startLoneEtcd returns once the server has taken a put.
func startLoneEtcd(t testing.TB, runtime cluster.Runtime, process cluster.Process, prepare ...func(*cluster.Node) error) *loneEtcd {
	clustertest.Need(t, runtime)
	system := etcd.System()
	binary, err := servers.Cache{}.Build(t.Context(), "etcd", system.Programs[0].Package, system.Version)
	expect.NoError(t, err)
	network, err := runtime.Create(t.Context(), cluster.Spec{
		Run: "test-" + strings.ToLower(rand.Text()[:8]), Nodes: []string{"n1"},
		Programs: []cluster.Program{{Name: "etcd", Path: binary.Path, Digest: binary.Digest}},
	})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, network.Close(context.Background())) })
	node, err := cluster.Connect(t.Context(), network.Slots()[0], false, cluster.Hooks{
		Exit: func(exit cluster.Exit) { t.Errorf("etcd has exited: %+v", exit) },
	})
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, node.Close()) })
	for _, f := range prepare {
		expect.NoError(t, f(node))
	}
	others := testkit.Self().Descendants()
	expect.NoError(t, node.Start(t.Context(), process))

	conn, err := grpc.NewClient("passthrough:///n1", grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy(),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return network.Dial(ctx, netip.AddrPortFrom(node.Addr(), 2379))
		}))
	expect.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	e := &loneEtcd{node: node, kv: pb.NewKVClient(conn)}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	expect.NoError(t, e.readsItsWrite(ctx))
	for _, p := range testkit.Self().Descendants() {
		if filepath.Base(p.Args()[0]) == "etcd" && !slices.Contains(others, p) {
			e.server = p
		}
	}
	return e
}

func (e *loneEtcd) put(ctx context.Context, key, value string) error {
	_, err := e.kv.Put(ctx, &pb.PutRequest{Key: []byte(key), Value: []byte(value)})
	return err
}

func (e *loneEtcd) readsItsWrite(ctx context.Context) error {
	value := rand.Text()
	if err := e.put(ctx, "probe", value); err != nil {
		return err
	}
	read, err := e.kv.Range(ctx, &pb.RangeRequest{Key: []byte("probe")})
	if err == nil && (len(read.Kvs) != 1 || string(read.Kvs[0].Value) != value) {
		return fmt.Errorf("wrote %s, and read %v", value, read.Kvs)
	}
	return err
}

// putCost is the processor time that some puts took.
type putCost struct {
	puts          int
	server, agent time.Duration
}

func (c *putCost) add(other putCost) {
	c.puts, c.server, c.agent = c.puts+other.puts, c.server+other.server, c.agent+other.agent
}

func (c *putCost) serverMicros() float64 { return c.server.Seconds() * 1e6 / float64(c.puts) }
func (c *putCost) agentMicros() float64  { return c.agent.Seconds() * 1e6 / float64(c.puts) }

// cost makes about so many puts, as fast as the clients can.
func (e *loneEtcd) cost(b *testing.B, puts int) putCost {
	agent := e.server.Parent()
	serverBefore, agentBefore := e.server.CPU(), agent.CPU()
	var load errgroup.Group
	for client := range clients {
		load.Go(func() error {
			for i := range puts / clients {
				if err := e.put(b.Context(), fmt.Sprint("key", client), fmt.Sprint(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	expect.NoError(b, load.Wait())
	c := putCost{puts: puts / clients * clients, server: e.server.CPU() - serverBefore, agent: agent.CPU() - agentBefore}
	if c.server <= 0 {
		b.Fatal("the server's processor time cannot be read")
	}
	return c
}
