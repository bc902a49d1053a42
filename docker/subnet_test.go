package docker

import (
	"net/netip"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/sunder-harness/sunder/cluster"
)

func TestFreeSubnetAvoidsWhatIsTaken(t *testing.T) {
	taken := []netip.Prefix{
		netip.MustParsePrefix("10.0.0.0/8"),
		netip.MustParsePrefix("172.29.0.0/17"),
		netip.MustParsePrefix("172.29.200.7/32"),
	}
	// What is left of the second pool, and the third.
	for range 127 + 128 {
		subnet, err := freeSubnet(taken)
		must(t, err)
		for _, other := range taken {
			if subnet.Overlaps(other) || !subnet.Addr().IsPrivate() {
				t.Fatalf("chose %s beside %s", subnet, other)
			}
		}
		taken = append(taken, subnet)
	}
	_, err := freeSubnet(taken)
	wantError(t, err, "take up all")
}

func TestOneSubnetGoesToOneRunAtMost(t *testing.T) {
	api := engine(t)
	var rivals []*run
	for range 3 {
		name := unique()
		owner, err := newOwner(name, false)
		must(t, err)
		r := newRun(api, cluster.Spec{Run: name}, owner)
		t.Cleanup(func() { must(t, r.finish()) })
		rivals = append(rivals, r)
	}
	taken, err := rivals[0].otherSubnets(t.Context())
	must(t, err)
	routes, err := hostRoutes()
	must(t, err)
	subnet, err := freeSubnet(append(taken, routes...))
	must(t, err)

	winners := make(chan string, len(rivals))
	var race errgroup.Group
	for _, r := range rivals {
		race.Go(func() error {
			won, err := r.trySubnet(t.Context(), subnet)
			if won {
				winners <- r.name()
			}
			return err
		})
	}
	must(t, race.Wait())
	left := 0
	for _, r := range rivals {
		left += len(thingsOf(t, api, r.spec.Run))
	}
	if len(winners) > 1 || left != len(winners) {
		t.Errorf("%d runs won %s, and %d networks exist", len(winners), subnet, left)
	}
}
