// A whole sunder test of ZooKeeper, from Debian's package: apt-get install zookeeper.
package zookeeper_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/sundertest"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

const jars = "/usr/share/java/"

func TestMain(m *testing.M) { sundertest.Main(m) }

func TestPartitionsAndKills(t *testing.T) {
	if _, err := os.Stat(jars + "zookeeper.jar"); err != nil {
		t.Skip("needs the Debian package zookeeper")
	}
	sundertest.Pass(t, "system: zookeeper", harness.Options{Faults: plan.Words("partition,kill"), Systems: []systems.System{{
		Name: "zookeeper", Kinds: []string{"server"}, Ports: []uint16{3888, 2888}, Programs: []systems.Program{{Name: "java", Command: "java"}},
		Pace:      systems.Pace{TimeLimit: 25 * time.Second, ShortFault: 3 * time.Second, LongFault: 10 * time.Second, Operation: 5 * time.Second, Request: 10 * time.Second, Rate: 50},
		Configure: func(systems.Config) (systems.Adapter, error) { return adapter{}, nil },
	}}})
}

type adapter struct{}

// The deadline is only a bound, and allows for JVMs that start on a busy machine.
func (adapter) Rules() history.Rules {
	return history.Rules{Deadline: 5 * time.Minute, Window: 6 * time.Second, Poll: time.Second, Patience: time.Second, Layers: []history.Layer{{Name: "quorum"}}}
}

// server is a line of the configuration. The node n2 is server 2.
func server(name, ip string) string { return fmt.Sprintf("server.%s=%s:2888:3888;2181", name[1:], ip) }

func (adapter) Launch(l systems.Launch) (systems.Setup, error) {
	config := "tickTime=500\ninitLimit=60\nsyncLimit=10\nreconfigEnabled=true\nskipACL=yes\ndataDir=" + l.DataDir
	for _, m := range l.Members {
		config += "\n" + server(m.Name, m.Addr)
	}
	return systems.Setup{
		Files: []systems.File{{Path: l.ConfigDir + "/zoo.cfg", Data: []byte(config)}, {Path: l.DataDir + "/myid", Data: []byte(l.Self.Name[1:])}},
		Processes: []cluster.Process{{Name: "zookeeper", Path: l.Program("java"), Args: []string{
			"-Xmx128m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars + "zookeeper.jar:" + jars + "servlet-api.jar:" + jars + "slf4j-simple.jar",
			"org.apache.zookeeper.server.quorum.QuorumPeerMain", l.ConfigDir + "/zoo.cfg"}}},
	}, nil
}

type conn struct {
	admin   *systems.HTTP
	session func() *zk.Conn
	hangUp  func()
}

func (adapter) Connect(e systems.Endpoint) systems.Conn {
	life, hangUp := context.WithCancel(context.Background())
	dial := func(string, string, time.Duration) (net.Conn, error) { return e.DialPort(life, 2181) }
	return &conn{hangUp: hangUp, admin: e.HTTP(8080), session: sync.OnceValue(func() *zk.Conn {
		// This fails only on a name that does not resolve, and is given an IP address.
		z, _, _ := zk.Connect([]string{e.Node.Addr}, 10*time.Second, zk.WithDialer(dial), zk.WithLogger(log.New(io.Discard, "", 0)))
		context.AfterFunc(life, z.Close)
		return z
	})}
}

func (c *conn) Close() error { c.hangUp(); c.admin.Close(); return nil }

// within bounds a request, since the client library takes no context.
func within[T any](ctx context.Context, request func() (T, error)) (none T, _ error) {
	answer, done := new(T), make(chan error, 1)
	go func() { a, err := request(); *answer = a; done <- err }()
	select {
	case err := <-done:
		return *answer, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (c *conn) View(ctx context.Context, _ string) (history.View, error) {
	type answer struct {
		Leader int `json:"leader_id"`
		Config map[string]struct {
			Addresses [1]string `json:"server_addresses"`
		} `json:"current_config"`
	}
	led, said, err := systems.GetJSON[answer](ctx, c.admin, "/commands/leader")
	voters, raw, votersErr := systems.GetJSON[answer](ctx, c.admin, "/commands/voting_view")
	if led.Leader < 1 || voters.Config == nil {
		return history.View{}, cmp.Or(err, votersErr, fmt.Errorf("no view: %s", said))
	}
	view := history.View{Leader: fmt.Sprint("n", led.Leader), Raw: raw}
	for id, m := range voters.Config {
		view.Members = append(view.Members, history.Member{Name: "n" + id, Addr: strings.TrimSuffix(m.Addresses[0], ":2888"), Status: history.Alive})
	}
	return view, nil
}

func (c *conn) Serve(ctx context.Context) error {
	_, err := within(ctx, func() ([]zk.MultiResponse, error) { return c.session().Multi(&zk.CheckVersionRequest{Path: "/"}) })
	return err
}

func (c *conn) Announce(ctx context.Context, m history.Member) (string, error) {
	joining := []string{server(m.Name, m.Addr)}
	_, err := within(ctx, func() (*zk.Stat, error) { return c.session().IncrementalReconfig(joining, nil, -1) })
	return "", err
}

func (c *conn) Add(ctx context.Context, set string, element int64) error {
	path := fmt.Sprint("/", set, "-", element)
	_, err := within(ctx, func() (string, error) { return c.session().Create(path, nil, 0, zk.WorldACL(zk.PermAll)) })
	return err
}

// Elements goes through the quorum first: a read alone, even after a sync, may lag.
func (c *conn) Elements(ctx context.Context, set string) (elements []int64, _ error) {
	served := c.Serve(ctx)
	names, err := within(ctx, func() ([]string, error) { names, _, err := c.session().Children("/"); return names, err })
	for _, name := range names {
		if element, err := strconv.ParseInt(strings.TrimPrefix(name, set+"-"), 10, 64); err == nil {
			elements = append(elements, element)
		}
	}
	return elements, cmp.Or(served, err)
}
