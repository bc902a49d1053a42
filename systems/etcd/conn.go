package etcd

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

// conn uses etcd's bare API stubs on one connection for each user. The official
// client would retry requests and resume watches, and so hide what is under test.
type conn struct {
	*adapter
	endpoint     systems.Endpoint
	client, peer *systems.HTTP

	mu sync.Mutex
	// channels has the one that was used last at its end.
	channels []userChannel
	closed   bool
}

type userChannel struct {
	user string
	*grpc.ClientConn
}

// mostChannels is more than the users that a client acts as at any time.
const mostChannels = 16

func (a *adapter) Connect(e systems.Endpoint) systems.Conn {
	return &conn{adapter: a, endpoint: e, client: a.authority.HTTP(e, clientPort), peer: a.authority.HTTP(e, peerPort)}
}

func (c *conn) Close() error {
	c.client.Close()
	c.peer.Close()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	var err error
	for _, channel := range c.channels {
		err = errors.Join(err, channel.Close())
	}
	return err
}

func (c *conn) channel(user string) (*grpc.ClientConn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, net.ErrClosed
	}
	if i := slices.IndexFunc(c.channels, func(open userChannel) bool { return open.user == user }); i >= 0 {
		found := c.channels[i]
		c.channels = append(slices.Delete(c.channels, i, i+1), found)
		return found.ClientConn, nil
	}
	if len(c.channels) == mostChannels {
		_ = c.channels[0].Close()
		c.channels = c.channels[1:]
	}
	channel, err := c.dial(user)
	if err == nil {
		c.channels = append(c.channels, userChannel{user, channel})
	}
	return channel, err
}

func (c *conn) dial(user string) (*grpc.ClientConn, error) {
	transport, err := c.transport(user)
	if err != nil {
		return nil, err
	}
	return grpc.NewClient(fmt.Sprintf("passthrough:///%s:%d", c.endpoint.Node.Addr, clientPort),
		grpc.WithTransportCredentials(transport),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return c.endpoint.DialPort(ctx, clientPort)
		}),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(math.MaxInt32)),
		// The default back-off would make a restarted node look dead for seconds.
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1, MaxDelay: 100 * time.Millisecond},
			MinConnectTimeout: 3 * time.Second,
		}),
	)
}

// ready returns a connection that is up. Connecting before a request is sent is
// what makes a dead node a definite failure.
func (c *conn) ready(ctx context.Context, user string) (*grpc.ClientConn, error) {
	channel, err := c.channel(user)
	if err != nil {
		return nil, workloads.Definite(err)
	}
	for {
		state := channel.GetState()
		if state == connectivity.Ready {
			return channel, nil
		}
		channel.Connect()
		if state == connectivity.TransientFailure || state == connectivity.Shutdown || !channel.WaitForStateChange(ctx, state) {
			return nil, workloads.Definite(errors.New("cannot connect"))
		}
	}
}

// Invoke implements grpc.ClientConnInterface, and classifies the error.
func (c *conn) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	channel, err := c.ready(ctx, c.userOf(ctx, method))
	if err != nil {
		return err
	}
	return classify(channel.Invoke(ctx, method, request, reply, opts...))
}

// NewStream implements grpc.ClientConnInterface.
func (c *conn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	channel, err := c.ready(ctx, c.userOf(ctx, method))
	if err != nil {
		return nil, err
	}
	return channel.NewStream(ctx, desc, method, opts...)
}

// led makes a node with no leader refuse the request at its door, and not queue it.
func led(ctx context.Context) context.Context {
	return metadata.AppendToOutgoingContext(ctx, rpctypes.MetadataRequireLeaderKey, rpctypes.MetadataHasLeader)
}

// refusals are returned before a request is proposed, or when every member has
// rejected it. "No space" is not one: etcd applies the write that crosses the quota.
var refusals = []error{
	rpctypes.ErrGRPCNoLeader,
	rpctypes.ErrGRPCNotLeader,
	rpctypes.ErrGRPCNotCapable,
	rpctypes.ErrGRPCRequestTooManyRequests,
	rpctypes.ErrGRPCNotSupportedForLearner,
	rpctypes.ErrGRPCUnhealthy,
	rpctypes.ErrGRPCMemberNotEnoughStarted,
	rpctypes.ErrGRPCMemberNotFound,
	rpctypes.ErrGRPCPeerURLExist,
	rpctypes.ErrGRPCLearnerNotReady,
	rpctypes.ErrGRPCTooManyLearners,
	rpctypes.ErrGRPCBadLeaderTransferee,
	rpctypes.ErrGRPCUserEmpty,
	rpctypes.ErrGRPCPermissionDenied,
	rpctypes.ErrGRPCAuthOldRevision,
}

// classify strips gRPC's wrapping, and marks the errors that mean "did not happen".
func classify(err error) error {
	if err == nil {
		return nil
	}
	plain := errors.New(status.Convert(err).Message())
	for _, refusal := range refusals {
		if is(plain, refusal) {
			return workloads.Definite(plain)
		}
	}
	return plain
}

// is compares by text, since some errors have changed their code between versions.
func is(err, known error) bool {
	return err != nil && err.Error() == status.Convert(known).Message()
}
