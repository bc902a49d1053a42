// Package isolation decides which isolation levels a history of transactions
// satisfies, by the method of Elle (Kingsbury and Alvaro, VLDB 2020) on Adya's
// anomalies.
//
// # The problem
//
// A level is defined by the dependencies between transactions, and clients cannot
// see those. But if every key is a list and every appended element is unique, a
// read shows the order of all the appends before it. That is enough to recover them.
//
// # The rules
//
//  1. The longest read of a key gives the order of its appends. An append that
//     no read saw comes after all of those.
//  2. A transaction comes before the one that appended next (ww) and before one
//     that read its append (wr). A reader comes before the first append that it
//     did not see (rw). Stronger levels add each client's order, or real time.
//  3. A failed transaction has no dependencies. One whose outcome is unknown has
//     no reads and never finishes, so it can be on a cycle only if one of its
//     appends was read. Under read uncommitted even that does not show that it
//     committed, and it is left out.
//  4. Each level forbids a class of cycles, and one pass for strongly connected
//     components tells whether the class has any. Snapshot isolation allows a
//     cycle with two rw edges in a row. Its pass therefore has two copies of each
//     transaction, and no rw edge leaves the copy that rw edges enter.
//  5. Only the witness is searched for, so no verdict depends on a budget.
//  6. What needs no cycle, such as a read of an aborted append, is found while
//     each key is examined.
//
// Where each of many transactions precedes each of many others, the edges go
// through a helper vertex. This keeps the graph linear in the size of the history.
//
// Registers hide the order of their writes, so they yield fewer dependencies.
// Every one that is inferred is certain; see registers.go.
//
// # Read uncommitted, compared with Elle
//
// The two differ in four cases, which docs/transactions.md counts together:
//
//   - A ww cycle through a transaction that timed out is G0 to Elle. Here it is
//     valid, since the transaction may have aborted after a dirty read saw it.
//   - If the only read ends in an aborted append, Elle has no verdict. Here it is valid.
//   - Of equally long reads that disagree, Elle takes any for the order, and this package the first.
//   - Two appends with an aborted one between them are unordered to Elle, and ww here.
//
// # An example
//
//	T1: read x [], append 1 to y
//	T2: read y [], append 1 to x
//
// T1 did not see T2's append to x, so T1 comes first. T2 did not see T1's append
// to y, so T2 comes first. This cycle is G2-item, and the history is not
// serializable. Its two rw edges are in a row, so snapshot isolation allows it.
package isolation
