// Package shaper makes a node's incoming links slow and unreliable, without netem.
//
// The firewall sends the packets that match a shaping rule to a netfilter queue.
// They stay in the kernel; the shaper reads their headers, and gives each its
// verdict when it is due. It never alters a packet, so no byte can go missing
// from inside a TCP stream.
package shaper
