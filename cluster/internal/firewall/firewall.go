//go:build linux

package firewall

import (
	"errors"
	"fmt"
	"sync"

	"github.com/google/nftables"
	"github.com/mdlayher/netlink"
	"golang.org/x/sys/unix"
)

// socketBuffer is asked for because a transaction is one message. The kernel
// grants what it allows, which by default holds about a thousand rules.
const socketBuffer = 4 << 20

// Firewall is sunder's tables in this network namespace. It is safe for concurrent use.
type Firewall struct {
	mu sync.Mutex
	// conn is kept open because closing one waits for the kernel to free old rules.
	conn *nftables.Conn
	// generation counts the calls of SetRules.
	generation int
	// cuts are the IDs of the cuts in force, and counted holds the packets that cuts had met before these rules.
	cuts    []int
	counted map[int]int64
}

// Open installs the tables, with no rules.
func Open() (*Firewall, error) {
	f := &Firewall{counted: map[int]int64{}}
	if err := f.use(installWitness); err != nil {
		return nil, fmt.Errorf("set up nftables: %w", err)
	}
	return f, f.SetRules(nil)
}

// Close removes the tables, which heals every link.
func (f *Firewall) Close() error {
	return f.use(func(c *nftables.Conn) error {
		for _, table := range []*nftables.Table{rulesTable, witnessTable} {
			// Adding first makes a missing table no error.
			c.DelTable(c.AddTable(table))
		}
		return c.Flush()
	})
}

// use runs do on the connection. After an error the connection may hold unread
// replies, so it is replaced.
func (f *Firewall) use(do func(*nftables.Conn) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.useLocked(do)
}

func (f *Firewall) useLocked(do func(*nftables.Conn) error) (err error) {
	if f.conn == nil {
		f.conn, err = nftables.New(nftables.AsLasting(), nftables.WithSockOptions(enlarge))
		if err != nil {
			return err
		}
	}
	err = do(f.conn)
	if err != nil {
		_ = f.conn.CloseLasting()
		f.conn = nil
	}
	return err
}

func enlarge(c *netlink.Conn) error {
	return errors.Join(c.SetReadBuffer(socketBuffer), c.SetWriteBuffer(socketBuffer))
}

func inputChain(table *nftables.Table, name string, priority *nftables.ChainPriority) *nftables.Chain {
	return &nftables.Chain{
		Table: table, Name: name,
		Type: nftables.ChainTypeFilter, Hooknum: nftables.ChainHookInput, Priority: priority,
	}
}

// overflowed reports whether the kernel's replies to a transaction did not fit
// the socket. That says nothing about the transaction itself.
func overflowed(err error) bool { return errors.Is(err, unix.ENOBUFS) }
