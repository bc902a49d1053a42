package etcd

import (
	"context"
	"errors"
	"net/http"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	grpcauth "google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sunder-harness/sunder/workloads"
)

// rootUser is the common name in the certificate of sunder's clients, and the
// name of etcd's all-powerful role. A password would need a token, which each
// restart voids, and then a second sending of the request.
const rootUser = "root"

func (c *conn) transport() (grpcauth.TransportCredentials, error) {
	if c.authority == nil {
		return insecure.NewCredentials(), nil
	}
	config, err := c.authority.Client(c.endpoint.Node.Addr)
	return grpcauth.NewTLS(config), err
}

func (c *conn) Admit(ctx context.Context) error {
	// gRPC would not tell why a handshake failed.
	if _, err := c.client.Do(ctx, http.MethodGet, "/version", nil, nil); err != nil {
		return err
	}
	auth := pb.NewAuthClient(c)
	_, err := auth.UserAdd(led(ctx), &pb.AuthUserAddRequest{Name: rootUser, Options: &authpb.UserAddOptions{NoPassword: true}})
	if err != nil && !is(err, rpctypes.ErrGRPCUserAlreadyExist) {
		return err
	}
	if _, err := auth.UserGrantRole(led(ctx), &pb.AuthUserGrantRoleRequest{User: rootUser, Role: rootUser}); err != nil {
		return err
	}
	if _, err := auth.AuthEnable(led(ctx), &pb.AuthEnableRequest{}); err != nil {
		return err
	}
	return c.Serve(ctx)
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
