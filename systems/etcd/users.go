package etcd

import (
	"context"
	"reflect"

	"go.etcd.io/etcd/api/v3/authpb"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/sunder-harness/sunder/workloads"
)

const usersPrefix = "users/"

// Offers leaves users to secure runs.
func (c *conn) Offers(ability reflect.Type) bool {
	return c.authority != nil || ability != reflect.TypeFor[workloads.Gatekeeper]()
}

func (c *conn) AddUser(ctx context.Context, user string) error {
	// Where a scenario starts the nodes itself, clients may come before Admit has got this far.
	if _, err := pb.NewAuthClient(c).AuthEnable(led(ctx), &pb.AuthEnableRequest{}); err != nil {
		return workloads.Definite(err)
	}
	return c.addUser(ctx, user, &authpb.Permission{Key: []byte(usersPrefix + user)})
}

func (c *conn) RevokeRole(ctx context.Context, user string) error {
	_, err := pb.NewAuthClient(c).UserRevokeRole(led(ctx), &pb.AuthUserRevokeRoleRequest{Name: user, Role: user})
	if is(err, rpctypes.ErrGRPCUserNotFound) || is(err, rpctypes.ErrGRPCRoleNotGranted) {
		return nil
	}
	return err
}

// ReadAs is linearizable, so the member has applied every earlier change of a role when it decides.
func (c *conn) ReadAs(ctx context.Context, user, owner string) (bool, error) {
	_, err := pb.NewKVClient(c).Range(led(as(ctx, user)), &pb.RangeRequest{Key: []byte(usersPrefix + owner)})
	return allowed(err)
}

func (c *conn) WriteAs(ctx context.Context, user, owner string) (bool, error) {
	return allowed(c.Write(as(ctx, user), usersPrefix+owner, user))
}

func allowed(err error) (bool, error) {
	if is(err, rpctypes.ErrGRPCPermissionDenied) {
		return false, nil
	}
	return err == nil, err
}
