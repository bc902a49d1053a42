// Package novelty says what a try reached, and how much of that no earlier try had.
//
// Nothing tells a search how near it is to a bug. The best stand-in is whether the servers did
// something that they had not done before. Three things show that, and none needs a special build:
//
//   - The server's functions, each with its context: the kind of step that was under way, and the
//     role of the node. A follower that compacts its log while it is cut off is news, although
//     followers have compacted before.
//   - Abstract states of the membership: who leads, who lags, what is broken and what is half-done.
//     A state names no node, so it is the same whichever node has each part in it.
//   - Kinds of log line: a message without its numbers, addresses and IDs.
//
// A system that cannot be traced has only the last two.
//
// A [Map] counts the tries that have reached each feature. What made a plan new is worth less
// each time that another try reaches it too, so the search moves on by itself.
package novelty
