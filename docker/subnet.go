package docker

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/docker/docker/api/types/network"

	"github.com/sunder-harness/sunder/cluster"
)

// A run's subnet is a /24, laid out by the last byte of the address.
const (
	gatewayByte    = 1
	firstSlotByte  = 11
	maxSlots       = 64
	firstSpareByte = 101
	spares         = 150

	// subnetAttempts is generous: an attempt fails only when two runs draw the
	// same one of about 256 subnets at the same moment.
	subnetAttempts = 10
)

// pools are tried in order. The first is outside the ranges that Docker, Podman
// and Kubernetes take by default; the others serve when a VPN routes all of 10/8.
var pools = []netip.Prefix{
	netip.MustParsePrefix("10.213.0.0/16"),
	netip.MustParsePrefix("172.29.0.0/16"),
	netip.MustParsePrefix("192.168.128.0/17"),
}

func addressIn(subnet netip.Prefix, last int) netip.Addr {
	a := subnet.Addr().As4()
	a[3] = byte(last)
	return netip.AddrFrom4(a)
}

func addressesOf(subnet netip.Prefix) cluster.Addresses {
	a := cluster.Addresses{Subnet: subnet, Client: addressIn(subnet, gatewayByte)}
	for i := range spares {
		a.Spare = append(a.Spare, addressIn(subnet, firstSpareByte+i))
	}
	return a
}

// freeSubnet draws at random, so that runs which start together rarely collide.
func freeSubnet(taken []netip.Prefix) (netip.Prefix, error) {
	for _, pool := range pools {
		for _, i := range rand.Perm(1 << (24 - pool.Bits())) {
			a := pool.Addr().As4()
			a[2] += byte(i)
			if subnet := netip.PrefixFrom(netip.AddrFrom4(a), 24); !slices.ContainsFunc(taken, subnet.Overlaps) {
				return subnet, nil
			}
		}
	}
	return netip.Prefix{}, fmt.Errorf("routes and Docker networks take up all of %v: run sunder clean, or use --runtime local", pools)
}

// createNetwork makes the run's network on a subnet that nothing else uses.
func (r *run) createNetwork(ctx context.Context) error {
	routes, err := hostRoutes()
	if err != nil {
		return fmt.Errorf("reading this machine's routes: %w", err)
	}
	for range subnetAttempts {
		taken, err := r.otherSubnets(ctx)
		if err != nil {
			return err
		}
		subnet, err := freeSubnet(append(taken, routes...))
		if err != nil {
			return err
		}
		won, err := r.trySubnet(ctx, subnet)
		if err != nil {
			return fmt.Errorf("creating the network: %w", err)
		}
		if !won {
			continue
		}
		r.subnet = subnet
		if r.relayed || r.seesBridge() {
			return nil
		}
		// Only a bridge that was made shows whether the engine shares this machine's network.
		r.relayed = true
		if err := r.api.NetworkRemove(ctx, r.name()); err != nil {
			return fmt.Errorf("removing the network: %w", err)
		}
	}
	return errors.New("creating the network: each subnet that was tried had just been taken")
}

// trySubnet creates the network, unless another one gets the subnet first.
func (r *run) trySubnet(ctx context.Context, subnet netip.Prefix) (won bool, err error) {
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	options := map[string]string{bridgeNameOption: r.bridge()}
	if r.relayed {
		options[noBridgeAddressOption] = "true"
	}
	created, err := r.api.NetworkCreate(ctx, r.name(), network.CreateOptions{
		Driver:     "bridge",
		Internal:   true,
		EnableIPv6: new(false),
		IPAM:       &network.IPAM{Config: []network.IPAMConfig{{Subnet: subnet.String(), Gateway: addressIn(subnet, gatewayByte).String()}}},
		Options:    options,
		Labels:     r.owner.labels,
	})
	if err != nil {
		if strings.Contains(err.Error(), "overlap") {
			return false, nil
		}
		return false, err
	}
	// Docker 20.10 can grant one subnet to two requests at once. The later of
	// the two to look sees the other, and gives way.
	others, err := r.otherSubnets(ctx)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(others, subnet.Overlaps) {
		return false, r.api.NetworkRemove(ctx, created.ID)
	}
	return true, nil
}

func (r *run) otherSubnets(ctx context.Context) ([]netip.Prefix, error) {
	networks, err := r.api.NetworkList(ctx, network.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing networks: %w", err)
	}
	var subnets []netip.Prefix
	for _, n := range networks {
		for _, config := range n.IPAM.Config {
			if subnet, err := netip.ParsePrefix(config.Subnet); err == nil && n.Labels[labelOwner] != r.owner.id {
				subnets = append(subnets, subnet)
			}
		}
	}
	return subnets, nil
}
