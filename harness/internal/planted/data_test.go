package planted_test

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// leaseTerm is short, so that locks also change hands by expiry.
const leaseTerm = 700 * time.Millisecond

const markKey = "mark"

// data is what the stand-in stores, for every workload.
type data struct {
	registers map[string]string
	sets      map[string][]int64
	// units holds the ID of each unit's machine.
	units map[string]string
	// atMark is the digest as of the last mark. Clients may have written since.
	atMark string

	revision, compacted int64
	edits               []history.Edit
	watches             []*watch

	// leases holds when each ends, and locks the lease that last took each.
	leases map[string]time.Time
	locks  map[string]string

	hasRole  map[string]bool
	services workloads.Listing
}

type watch struct {
	via    *boot
	prefix string
	next   int64
}

func newData() data {
	return data{
		registers: map[string]string{}, sets: map[string][]int64{}, units: map[string]string{},
		leases: map[string]time.Time{}, locks: map[string]string{}, revision: 1,
		hasRole: map[string]bool{}, services: workloads.Listing{},
	}
}

func (d *data) serve(r request) response {
	switch r.F {
	case "read":
		return response{Value: d.registers[r.Key]}
	case "cas":
		if found := d.registers[r.Key]; found != r.Old {
			return response{Value: found, Refused: true}
		}
		fallthrough
	case "write":
		d.registers[r.Key] = r.Value
		if r.Key == markKey {
			d.atMark = fmt.Sprintf("hash %08x", crc32.ChecksumIEEE(fmt.Append(nil, d.registers, d.sets, d.edits)))
		}
	case "add":
		d.sets[r.Key] = append(d.sets[r.Key], r.Number)
	case "elements":
		return response{Elements: slices.Clone(d.sets[r.Key])}
	case "transact":
		return d.transact(r.Ops)
	case "submit":
		d.units[r.Key] = r.via.ID
	case "locate":
		return response{Value: d.units[r.Key], Refused: d.units[r.Key] == ""}
	case "digest":
		return response{Value: d.atMark}
	case "lease", "acquire", "guarded", "release":
		return d.serveLock(r)
	case "grant-lease", "attach", "renew", "has-key":
		return d.serveLease(r)
	case "add-user", "revoke-role", "try":
		return d.serveUser(r)
	case "register", "set-health", "deregister", "read-agent", "read-catalog":
		return d.serveServices(r)
	default:
		return d.serveStore(r)
	}
	return response{}
}

// transact keeps its lists among the sets, whose names are different.
func (d *data) transact(ops []workloads.ListOp) (answer response) {
	for _, op := range ops {
		if op.Append {
			d.sets[op.Key] = append(d.sets[op.Key], op.Element)
		} else {
			answer.Lists = append(answer.Lists, slices.Clone(d.sets[op.Key]))
		}
	}
	return answer
}

func (d *data) serveLock(r request) response {
	live := func(lease string) bool { return time.Now().Before(d.leases[lease]) }
	switch {
	case r.F == "lease":
		lease := fmt.Sprint("lease", len(d.leases))
		d.leases[lease] = time.Now().Add(leaseTerm)
		return response{Value: lease}
	case r.F == "release":
		d.leases[r.Lease] = time.Time{}
		return response{}
	case !live(r.Lease), r.F == "acquire" && live(d.locks[r.Key]), r.F == "guarded" && d.locks[r.Key] != r.Lease:
		return response{}
	}
	d.locks[r.Key] = r.Lease
	d.revision++
	return response{Number: d.revision}
}

func (d *data) serveStore(r request) response {
	switch r.F {
	case "apply":
		return d.apply(r.Parts)
	case "compact":
		if r.Number <= d.compacted {
			return response{Compacted: true, Number: d.compacted}
		}
		d.compacted = r.Number
	case "watch":
		w := &watch{via: r.via, prefix: r.Key, next: r.Number}
		if w.next == 0 {
			w.next = d.revision + 1
		}
		d.watches = append(d.watches, w)
		return response{Number: int64(len(d.watches) - 1), Answer: workloads.Answer{Revision: d.revision}}
	case "next":
		w := d.watches[r.Number]
		if r.Progress && w.next <= d.revision+1 {
			return response{Progress: w.next - 1}
		}
		return d.deliver(w, r.via)
	}
	return response{}
}

func (d *data) deliver(w *watch, via *boot) (answer response) {
	switch {
	case w.via != via:
		return response{Error: "the watch ended with its server"}
	case w.next < d.compacted:
		return response{Compacted: true, Number: d.compacted}
	}
	for _, e := range d.edits {
		if e.Revision >= w.next && strings.HasPrefix(e.Key, w.prefix) {
			answer.Edits = append(answer.Edits, e)
		}
	}
	w.next = max(w.next, d.revision+1)
	return answer
}

// at returns a key's last edit up to a revision.
func (d *data) at(key string, revision int64) history.Edit {
	for _, e := range slices.Backward(d.edits) {
		if e.Key == key && e.Revision <= revision {
			return e
		}
	}
	return history.Edit{}
}

func (d *data) apply(parts []history.Part) response {
	answer := workloads.Answer{Revision: d.revision, Parts: slices.Clone(parts)}
	if slices.ContainsFunc(parts, func(p history.Part) bool { return 0 < p.At && p.At < d.compacted }) {
		return response{Compacted: true, Number: d.compacted}
	}
	var edits []history.Edit
	for i, p := range parts {
		now := d.at(p.Key, d.revision)
		if p.At > 0 {
			now = d.at(p.Key, p.At)
		}
		switch {
		case p.F == history.Check && now.Value != p.Value:
			answer.Refused, answer.Found = true, now.Value
			return response{Answer: answer}
		case p.F == history.Read && now.Value != "":
			answer.Parts[i].Value, answer.Parts[i].Written = now.Value, now.Revision
		case p.F == history.Write, p.F == history.Delete && now.Value != "":
			answer.Parts[i].Deleted = p.F == history.Delete
			edits = append(edits, history.Edit{Revision: d.revision + 1, Key: p.Key, Value: p.Value})
		}
	}
	if len(edits) > 0 {
		d.revision++
		d.edits, answer.Revision = append(d.edits, edits...), d.revision
	}
	return response{Answer: answer}
}
