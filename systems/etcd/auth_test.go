package etcd

import (
	"context"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/pki"
	"github.com/sunder-harness/sunder/workloads"
)

func TestAWorkloadsClientIsRootOnlyWhereItMustBe(t *testing.T) {
	secure := &adapter{authority: pki.New(rootUser, "")}
	client := secure.Connect(systems.Endpoint{}).(*conn)
	operator := secure.Connect(systems.Endpoint{Run: func(context.Context, cluster.Process) (cluster.Output, error) { return cluster.Output{}, nil }}).(*conn)
	for method, want := range map[string]string{
		pb.KV_Put_FullMethodName:                 clientUser,
		pb.KV_Range_FullMethodName:               clientUser,
		pb.KV_Txn_FullMethodName:                 clientUser,
		pb.Lease_LeaseKeepAlive_FullMethodName:   clientUser,
		pb.Watch_Watch_FullMethodName:            clientUser,
		pb.KV_Compact_FullMethodName:             rootUser,
		pb.Maintenance_Defragment_FullMethodName: rootUser,
		pb.Auth_UserAdd_FullMethodName:           rootUser,
	} {
		if got := client.userOf(t.Context(), method); got != want {
			t.Errorf("a client sends %s as %s, want %s", method, got, want)
		}
		if got := operator.userOf(t.Context(), method); got != rootUser {
			t.Errorf("the operator sends %s as %s", method, got)
		}
	}
	if !workloads.Has[workloads.Gatekeeper](client) || workloads.Has[workloads.Gatekeeper](new(adapter).Connect(systems.Endpoint{})) {
		t.Error("users must be offered in a secure run, and in no other")
	}
}
