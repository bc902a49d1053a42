// Package dns answers the queries of nodes and drivers from a run's own table of
// names. It asks nobody else, so no query leaves the run.
package dns

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/dns/dnsmessage"
)

// Record gives a name one address. A name can have several records.
type Record struct {
	Name string
	Addr netip.Addr
}

// Table is all the names of a run. Of an address's names, the first is its own.
type Table []Record

// Lookup returns the addresses of a name, in any letter case.
func (t Table) Lookup(name string) (addrs []netip.Addr) {
	for _, r := range t {
		if strings.EqualFold(r.Name, strings.TrimSuffix(name, ".")) && !slices.Contains(addrs, r.Addr) {
			addrs = append(addrs, r.Addr)
		}
	}
	return addrs
}

// NameOf returns the name of an address, or "".
func (t Table) NameOf(addr netip.Addr) string {
	if i := slices.IndexFunc(t, func(r Record) bool { return r.Addr == addr }); i >= 0 {
		return t[i].Name
	}
	return ""
}

// mostAnswers fit the 512 bytes of a plain answer, so that no client turns to TCP.
const mostAnswers = 14

// Answer returns the answer to a query, or nil if that is none. Answers may not
// be cached, so that only a fault makes them stale.
func (t Table) Answer(query []byte) []byte {
	var p dnsmessage.Parser
	header, err := p.Start(query)
	if err != nil || header.Response {
		return nil
	}
	q, err := p.Question()
	if err != nil {
		return nil
	}
	reply := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: header.ID, Response: true, Authoritative: true, RecursionDesired: header.RecursionDesired, RecursionAvailable: true},
		Questions: []dnsmessage.Question{q},
	}
	bodies, exists := t.resources(q)
	if !exists {
		reply.RCode = dnsmessage.RCodeNameError
	}
	for _, body := range bodies[:min(len(bodies), mostAnswers)] {
		reply.Answers = append(reply.Answers, dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: q.Name, Class: dnsmessage.ClassINET}, Body: body})
	}
	// A name that cannot be packed gets no answer.
	packed, _ := reply.Pack()
	return packed
}

// resources also reports whether the name exists, for any type of query.
func (t Table) resources(q dnsmessage.Question) (bodies []dnsmessage.ResourceBody, exists bool) {
	var b [4]byte
	if _, err := fmt.Sscanf(strings.ToLower(q.Name.String()), "%d.%d.%d.%d.in-addr.arpa.", &b[3], &b[2], &b[1], &b[0]); err == nil {
		own := t.NameOf(netip.AddrFrom4(b))
		name, err := dnsmessage.NewName(own + ".")
		if own != "" && err == nil && q.Type == dnsmessage.TypePTR {
			bodies = append(bodies, &dnsmessage.PTRResource{PTR: name})
		}
		return bodies, own != ""
	}
	addrs := t.Lookup(q.Name.String())
	for _, addr := range addrs {
		if q.Type == dnsmessage.TypeA {
			bodies = append(bodies, &dnsmessage.AResource{A: addr.As4()})
		}
	}
	return bodies, len(addrs) > 0
}

// Serve answers the queries that arrive on a socket, until that is closed. If answer returns nil, the query gets none.
func Serve(conn net.PacketConn, answer func(query []byte) []byte) {
	for buffer := make([]byte, 4096); ; {
		n, from, err := conn.ReadFrom(buffer)
		if err != nil {
			return
		}
		if reply := answer(buffer[:n]); reply != nil {
			// The client asks again if it is lost.
			_, _ = conn.WriteTo(reply, from)
		}
	}
}
