//go:build linux

package clustertest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path"
	"testing"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// resolve takes a name and a time-out, and prints what came of looking the name up.
func resolve(args []string) error {
	timeout, err := time.ParseDuration(args[1])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	addrs, err := (&net.Resolver{PreferGo: true}).LookupHost(ctx, args[0])
	failure, _ := errors.AsType[*net.DNSError](err)
	switch {
	case err == nil:
		fmt.Print(addrs)
	case failure != nil && failure.IsNotFound:
		fmt.Print("not found")
	case failure != nil && failure.IsTimeout:
		fmt.Print("no answer")
	default:
		return err
	}
	return nil
}

func testNames(t *testing.T, runtime cluster.Runtime) {
	network, nodes := rig(t, runtime, 2)
	n, other, spare := nodes[0], nodes[1].Addr(), network.Addresses().Spare[0]
	wantError(t, n.BeginDNSFault(t.Context(), cluster.DNSFault{ID: 1}), "did not take effect")
	must(t, n.SetNames(t.Context(), cluster.Names{{Name: "db", Addr: other}}))
	equal(t, "a name", n.play(t, "resolve", "db", "1m"), "["+other.String()+"]")
	equal(t, "the node's own name", n.play(t, "resolve", n.Name, "1m"), "["+n.Addr().String()+"]")
	// The Docker engine knows this name, and would not follow the node to a new address.
	equal(t, "a name that is not in the table", n.play(t, "resolve", nodes[1].Name, "1m"), "not found")

	must(t, n.BeginDNSFault(t.Context(), cluster.DNSFault{ID: 1, Answer: cluster.Stale}))
	must(t, n.SetNames(t.Context(), cluster.Names{{Name: "db", Addr: spare}}))
	equal(t, "a stale answer", n.play(t, "resolve", "db", "1m"), "["+other.String()+"]")
	must(t, n.BeginDNSFault(t.Context(), cluster.DNSFault{ID: 2, Answer: cluster.NXDomain}))
	equal(t, "under NXDOMAIN", n.play(t, "resolve", "db", "1m"), "not found")
	must(t, n.BeginDNSFault(t.Context(), cluster.DNSFault{ID: 3, Answer: cluster.NoAnswer}))
	equal(t, "with no answers", n.play(t, "resolve", "db", "1s"), "no answer")
	for _, id := range []int{3, 1, 2} {
		met, err := n.EndDNSFault(t.Context(), id)
		must(t, err)
		equal(t, "the fault met a query", met > 0 || id == 3, true)
	}
	equal(t, "after the heal", n.play(t, "resolve", "db", "1m"), "["+spare.String()+"]")
}

// introduce rewrites a file, and says who and where it is.
func introduce(args []string) error {
	dir, err := os.Getwd()
	if err := errors.Join(err, os.WriteFile(args[0], nil, 0o600)); err != nil {
		return err
	}
	fmt.Println(os.Getuid(), os.Getgid(), path.Base(dir))
	return idle(nil)
}

func testUser(t *testing.T, runtime cluster.Runtime) {
	slot := createWith(t, runtime, 1, cluster.Spec{OtherUsers: true}).Slots()[0]
	n, file := connect(t, slot, false), path.Join(slot.Dir, cluster.DataDir, "written by root")
	if skewable {
		must(t, n.TrackDisk(t.Context(), time.Hour))
	}
	must(t, n.WriteFile(t.Context(), file, []byte("kept"), 0o600))
	p := puppet("server", "introduce", file)
	p.User, p.Dir = "4321:8765", path.Join(slot.Dir, "work")
	n.startReady(t, p)
	n.awaitLine(t, "server", "4321 8765 work")

	p.Name, p.User = "stranger", "no-such-user"
	wantError(t, n.Start(t.Context(), p), `no user "no-such-user"`)
	if !skewable {
		return
	}
	_, err := n.SetSkew(t.Context(), cluster.Skew{ID: 1, Offset: time.Hour})
	must(t, err)
	must(t, n.Signal(t.Context(), "server", cluster.Kill))
	n.awaitExit(t, "server")
	_, err = n.CutPower(t.Context(), cluster.PowerCut{})
	must(t, err)
	equal(t, "the file after a power loss", n.read(t, file), "kept")
}
