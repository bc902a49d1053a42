//go:build linux

package shaper

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// kernelDrops returns how many packets found no room in the queue or in its socket.
// Whatever length is asked for, some kernels end a queue at 65,536.
func kernelDrops() (uint32, error) {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return 0, err
	}
	queues, err := proc.NFNetLinkQueue()
	if err != nil {
		return 0, err
	}
	for _, q := range queues {
		if q.QueueID == Queue {
			return uint32(q.QueueDropped + q.QueueUserDropped), nil
		}
	}
	return 0, fmt.Errorf("the kernel has no netfilter queue %d", Queue)
}
