// Package firewall cuts a node's incoming links with nftables, and shows that it did.
//
// Rules act at the receiver, since a drop on output would return an error to a UDP
// sender. A link counts as cut when a probe arrived and did not pass, never because
// of a time-out, so probing is quick, and right on a busy machine.
//
// An arriving packet meets four chains at the input hook:
//
//	sunder-probe/arrived   notes each probe
//	sunder/shape           queues packets for the shaper
//	sunder/input           the cuts
//	sunder-probe/passed    notes each probe again, and discards it
//
// The witness has a table of its own, so that it still tells the truth when the
// rules have been lost. Both tables are made once: making one anew would discard
// packets that are queued for a verdict.
package firewall
