package etcd

import (
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	grpcauth "google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sunder-harness/sunder/workloads"
)

// A user is known by the common name in its certificate. A password would need a
// token, which each restart voids, and then a second sending of the request.
const (
	// rootUser is the observer and the operator, and the name of etcd's all-powerful role.
	rootUser = "root"
	// clientUser is whom the workloads' clients act as. It may read and write every key.
	clientUser = "sunder-client"
)

type userKey struct{}

// as has a request sent with a user's certificate.
func as(ctx context.Context, user string) context.Context {
	return context.WithValue(ctx, userKey{}, user)
}

// userOf chooses who sends a request. A workload's client, which can run no
// command, is root only for maintenance and for managing users.
func (c *conn) userOf(ctx context.Context, method string) string {
	if user, chosen := ctx.Value(userKey{}).(string); chosen {
		return user
	}
	service, call := path.Split(strings.TrimPrefix(method, "/etcdserverpb."))
	onData := service == "KV/" && call != "Compact" || service == "Lease/" || service == "Watch/"
	if onData && c.authority != nil && c.endpoint.Run == nil {
		return clientUser
	}
	return rootUser
}

func (c *conn) transport(user string) (grpcauth.TransportCredentials, error) {
	if c.authority == nil {
		return insecure.NewCredentials(), nil
	}
	config, err := c.authority.ClientAs(user, c.endpoint.Node.Addr)
	return grpcauth.NewTLS(config), err
}

func (c *conn) Admit(ctx context.Context) error {
	// gRPC would not tell why a handshake failed.
	if _, err := c.client.Do(ctx, http.MethodGet, "/version", nil, nil); err != nil {
		return err
	}
	// A range that ends at a zero byte has no end.
	if err := c.addUser(ctx, clientUser, &authpb.Permission{Key: []byte{0}, RangeEnd: []byte{0}}); err != nil {
		return err
	}
	if err := c.addUser(ctx, rootUser, nil); err != nil {
		return err
	}
	if _, err := pb.NewAuthClient(c).AuthEnable(led(ctx), &pb.AuthEnableRequest{}); err != nil {
		return err
	}
	return c.Serve(ctx)
}

// addUser makes a user, and a role of the same name that may read and write the keys.
// Root's role needs no keys. Only the last request lets anybody in.
func (c *conn) addUser(ctx context.Context, user string, keys *authpb.Permission) error {
	auth := pb.NewAuthClient(c)
	ctx = led(ctx)
	_, err := auth.UserAdd(ctx, &pb.AuthUserAddRequest{Name: user, Options: &authpb.UserAddOptions{NoPassword: true}})
	if err != nil && !is(err, rpctypes.ErrGRPCUserAlreadyExist) {
		return workloads.Definite(err)
	}
	if keys != nil {
		_, err = auth.RoleAdd(ctx, &pb.AuthRoleAddRequest{Name: user})
		if err != nil && !is(err, rpctypes.ErrGRPCRoleAlreadyExist) {
			return workloads.Definite(err)
		}
		keys.PermType = authpb.Permission_READWRITE
		if _, err := auth.RoleGrantPermission(ctx, &pb.AuthRoleGrantPermissionRequest{Name: user, Perm: keys}); err != nil {
			return workloads.Definite(err)
		}
	}
	_, err = auth.UserGrantRole(ctx, &pb.AuthUserGrantRoleRequest{User: user, Role: user})
	return err
}

// mayPromote refuses on a follower of a secure cluster. It would pass the request
// to the leader without the user of the certificate, and be refused until its time-out.
func (c *conn) mayPromote(ctx context.Context) error {
	if c.authority == nil {
		return nil
	}
	status, err := c.raftStatus(ctx)
	if err == nil && status.Lead != status.ID {
		err = errors.New("with a certificate for a credential, only the leader can promote")
	}
	return workloads.Definite(err)
}
