package driver

import (
	"net"
	"sync"

	"github.com/sunder-harness/sunder/internal/dns"
)

// resolverAddr is where a driver's queries arrive in the controller's container,
// whose engine is told to forward them there.
const resolverAddr = "127.0.0.1:53"

func (c Config) answer(query []byte) []byte {
	var table dns.Table
	if c.Names != nil {
		table = c.Names()
	}
	return table.Answer(query)
}

var containerResolver sync.Once

// resolveForContainer answers for as long as the controller lives, which is for one run.
func resolveForContainer(answer func([]byte) []byte) {
	containerResolver.Do(func() {
		// If the port cannot be had, a driver that uses addresses still works.
		if conn, err := net.ListenPacket("udp4", resolverAddr); err == nil {
			go dns.Serve(conn, answer)
		}
	})
}
