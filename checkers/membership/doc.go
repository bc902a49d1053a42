// Package membership checks what the nodes of a cluster believe about each other.
//
// Agreement is not correctness: three cloned nodes can agree that there is one
// machine. So the nodes' views are compared with each other, and also with a
// roster of who must be a member. The rules are these:
//
//   - Only steps change the roster, and views never do. A step whose outcome is
//     unknown leaves its member in doubt, and the cluster may settle on either answer.
//   - Safety properties, such as unique-identity, are judged at every event.
//   - Eventual properties, such as views-agree, are functions of a snapshot: the
//     roster and each node's latest answers. What is wrong in a snapshot is a problem.
//     A problem is a finding only if it is still seen after the deadline.
//   - A property holds only if every node that should be up was heard from
//     throughout the window. Silence and stalls leave it undecided.
//
// For example, a step removes n3, so the roster has it as absent. After the heal
// n1 still lists n3, and each snapshot has the problem "not-removed". These
// snapshots form one episode. If n1 drops n3 before the deadline, the episode ends
// and the window starts from there. If not, the episode becomes a finding.
//
// A [Monitor] follows the events, in the checker and also live, where the harness asks
// it whether the cluster has settled. docs/properties.md describes each property.
package membership
