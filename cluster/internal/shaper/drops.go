//go:build linux

package shaper

import (
	"fmt"
	"os"
	"strings"
)

const queueTable = "/proc/net/netfilter/nfnetlink_queue"

// kernelDrops returns how many packets found no room in the queue or in its socket.
// Whatever length is asked for, some kernels end a queue at 65,536.
func kernelDrops() (uint32, error) {
	table, err := os.ReadFile(queueTable)
	if err != nil {
		return 0, err
	}
	for row := range strings.Lines(string(table)) {
		var number, unused, queueFull, socketFull uint32
		if _, err := fmt.Sscan(row, &number, &unused, &unused, &unused, &unused, &queueFull, &socketFull); err != nil {
			return 0, fmt.Errorf("read %s: %w", queueTable, err)
		}
		if number == Queue {
			return queueFull + socketFull, nil
		}
	}
	return 0, fmt.Errorf("%s has no queue %d", queueTable, Queue)
}
