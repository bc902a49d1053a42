package harness_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/consul"
	"github.com/sunder-harness/sunder/systems/etcd"
)

type tailored interface {
	systems.Adapter
	systems.Tailored
}

// onlooker is a real adapter, which shows a test the files of the nodes and the way to them.
type onlooker struct {
	tailored
	files sync.Map
	// visit is called once, when the first client of a workload connects.
	visit func(systems.Endpoint)
	once  sync.Once
}

func (o *onlooker) Launch(l systems.Launch) (systems.Setup, error) {
	setup, err := o.tailored.Launch(l)
	for _, f := range setup.Files {
		o.files.Store(path.Base(f.Path), f.Data)
	}
	return setup, err
}

func (o *onlooker) Connect(e systems.Endpoint) systems.Conn {
	if e.Dial != nil && e.Run == nil {
		o.once.Do(func() { o.visit(e) })
	}
	return o.tailored.Connect(e)
}

// trust returns TLS settings with no certificate, and with a node's, which is nobody's login.
func (o *onlooker) trust(t *testing.T, addr string) (bare, certified *tls.Config) {
	file := func(name string) []byte {
		data, _ := o.files.Load(name)
		return data.([]byte)
	}
	bare = &tls.Config{RootCAs: x509.NewCertPool(), ServerName: addr}
	bare.RootCAs.AppendCertsFromPEM(file("ca.pem"))
	pair, err := tls.X509KeyPair(file("cert.pem"), file("key.pem"))
	if err != nil {
		t.Error(err)
	}
	certified = bare.Clone()
	certified.Certificates = []tls.Certificate{pair}
	return bare, certified
}

func wrapped(system systems.System, wrap func(fresh func() tailored) systems.Adapter) harness.Options {
	configure := system.Configure
	system.Configure = func(c systems.Config) (systems.Adapter, error) {
		return wrap(func() tailored {
			adapter, _ := configure(c) // the tests' settings are valid
			return adapter.(tailored)
		}), nil
	}
	return harness.Options{Systems: []systems.System{system}}
}

func TestASecureClusterRefusesAClientWithoutCredentials(t *testing.T) {
	t.Parallel()
	put := func(e systems.Endpoint, client *systems.HTTP) error {
		defer client.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		_, err := client.Do(ctx, http.MethodPut, "/v1/kv/"+e.Node.Name, nil, nil)
		return err
	}
	https := func(e systems.Endpoint, port uint16, config *tls.Config) *systems.HTTP {
		return e.HTTPS(port, func() (*tls.Config, error) { return config, nil })
	}
	for _, c := range []struct {
		system systems.System
		// refusals maps what an error must say to the error.
		refusals func(e systems.Endpoint, bare, certified *tls.Config) map[string]error
	}{
		{etcd.System(), func(e systems.Endpoint, bare, certified *tls.Config) map[string]error {
			conn, err := grpc.NewClient("passthrough:///"+e.Node.Addr, grpc.WithTransportCredentials(credentials.NewTLS(certified)), grpc.WithNoProxy(),
				grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return e.DialPort(ctx, 2379) }))
			if err == nil {
				_, err = pb.NewKVClient(conn).Put(t.Context(), &pb.PutRequest{Key: []byte("stranger")})
				err = errors.Join(err, conn.Close())
			}
			return map[string]error{"permission denied": err, "no certificate": put(e, https(e, 2379, bare)), "no certificate, as a peer": put(e, https(e, 2380, bare))}
		}},
		{consul.System(), func(e systems.Endpoint, bare, certified *tls.Config) map[string]error {
			return map[string]error{"Permission denied": put(e, https(e, 8501, certified)), "no certificate": put(e, https(e, 8501, bare)), "refused": put(e, e.HTTP(8500))}
		}},
	} {
		t.Run(c.system.Name, func(t *testing.T) {
			t.Parallel()
			o := &onlooker{}
			o.visit = func(e systems.Endpoint) {
				bare, certified := o.trust(t, e.Node.Addr)
				for want, err := range c.refusals(e, bare, certified) {
					// A refused handshake may show as an alert or as a reset, but never as an answer.
					answered := errors.As(err, new(*systems.StatusError))
					if handshake := strings.HasPrefix(want, "no certificate"); err == nil || handshake && answered || !handshake && !strings.Contains(err.Error(), want) {
						t.Errorf("got %v, want %s", err, want)
					}
				}
				e.Abort(errors.New("the visit is over"))
			}
			r, _ := run(t, "{nodes: 1, secure: true, system: "+c.system.Name+"}", wrapped(c.system, func(fresh func() tailored) systems.Adapter {
				o.tailored = fresh()
				return o
			}))
			wantExit(t, r, 4, "the visit is over")
		})
	}
}

// lockedOut starts the nodes with one run's credentials, and connects with another's.
type lockedOut struct {
	tailored
	other systems.Adapter
}

func (l lockedOut) Connect(e systems.Endpoint) systems.Conn { return l.other.Connect(e) }

func (l lockedOut) Rules() history.Rules {
	rules := l.tailored.Rules()
	rules.Deadline = 3 * time.Second
	return rules
}

func TestCredentialsThatAreNeverAcceptedAreNoFinding(t *testing.T) {
	t.Parallel()
	r, _ := run(t, "{system: etcd, nodes: 1, secure: true}", wrapped(etcd.System(), func(fresh func() tailored) systems.Adapter {
		return lockedOut{fresh(), fresh()}
	}))
	wantExit(t, r, 4, "did not accept the run's credentials")
}

func TestASystemWithNoSupportRefusesBeforeAnythingStarts(t *testing.T) {
	plain := wrapped(etcd.System(), func(fresh func() tailored) systems.Adapter { return struct{ systems.Adapter }{fresh()} })
	empty := filepath.Join(t.TempDir(), "empty.yaml")
	if err := os.WriteFile(empty, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for flag, sc := range map[string]*plan.Scenario{"--secure": {System: "etcd", Secure: true}, "--config": {System: "etcd", Config: empty}} {
		if _, err := harness.Prepare(sc, plain); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s: got %v", flag, err)
		}
	}
}
