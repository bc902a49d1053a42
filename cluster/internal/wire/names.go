package wire

import "github.com/sunder-harness/sunder/internal/dns"

// Operations on the node's resolver.
const (
	// SetNames starts the resolver, if that does not run yet.
	SetNames      Op[dns.Table, None] = "set-names"
	BeginDNSFault Op[DNSFault, None]  = "begin-dns-fault"
	// EndDNSFault takes a fault's ID, and returns how many queries it met.
	EndDNSFault Op[int, int64] = "end-dns-fault"
)

// DNSFault changes how a node's queries are answered. Of several, the latest counts.
type DNSFault struct {
	ID     int
	Answer DNSAnswer
}

// DNSAnswer is what a query gets under a DNSFault.
type DNSAnswer string

// The wrong answers.
const (
	// Stale is the answer that the query would have had when the fault began.
	Stale    DNSAnswer = "stale"
	NoAnswer DNSAnswer = "none"
	NXDomain DNSAnswer = "nxdomain"
)
