// Package cluster gives the harness nodes to work on.
//
// The difficulty is that a fault must act in the same way in a container, in local
// namespaces and on a remote host, with no tools in the image, and must never reach
// the machine around the node. The rules are these:
//
//   - A [Runtime] does little. It makes a [Network] of idle nodes, and hands back a
//     byte stream to the agent on each.
//   - Everything else, from starting a server to cutting a link, is a request to that
//     agent, made through a [Node]. So a fault is written once for all runtimes.
//   - The agent is the running program itself, which is why main must call [Main] first.
//     It changes nothing unless it is PID 1 of its node and its only address is the slot's.
//   - For each request that breaks something, another request can confirm that it took effect.
//   - When the stream ends, the agent undoes its faults and kills its servers, unless the run is kept.
//
// For example, to pause a server the nemesis calls [Node.Signal] with [Stop]. The agent
// finds the server's descendants and stops them all. [Node.State] then asks the node's
// kernel, and the step counts only if the answer is [Paused].
//
// Clients connect through the network's Dial, so link faults can cut them off. Observers
// and operators connect through [Node.Dial], from the node itself, so no link fault
// touches them and a node needs no second address.
//
// Package clustertest has the conformance tests that every runtime must pass.
package cluster
