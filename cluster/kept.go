package cluster

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// Guide is an optional ability of a Network: telling a person how to get at its
// nodes once they are kept.
type Guide interface {
	// Directions returns a few sentences, with a node and a program on it as their example.
	Directions(node, program string) []string
}

// Listening returns the TCP ports that the node's processes offer to other machines, in order.
func (n *Node) Listening(ctx context.Context) ([]uint16, error) {
	var ports []uint16
	for _, file := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		table, err := n.ReadFile(ctx, file)
		// A kernel may have no IPv6.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		ports = append(ports, listeners(string(table))...)
	}
	slices.Sort(ports)
	return slices.Compact(ports), nil
}

// listeners reads the kernel's table of sockets, whose rows begin as in
// "0: 0B00D50A:094B 00000000:0000 0A": 10.213.0.11:2379 is listening.
func listeners(table string) []uint16 {
	const listening, loopback6 = "0A", "00000000000000000000000001000000"
	var ports []uint16
	for row := range strings.Lines(table) {
		fields := strings.Fields(row)
		if len(fields) < 4 || fields[3] != listening {
			continue
		}
		addr, hex, _ := strings.Cut(fields[1], ":")
		port, err := strconv.ParseUint(hex, 16, 16)
		if loopback := addr == loopback6 || strings.HasSuffix(addr, "7F"); err == nil && !loopback && uint16(port) != ProbePort {
			ports = append(ports, uint16(port))
		}
	}
	return ports
}
