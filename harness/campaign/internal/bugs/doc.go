// Package bugs decides which findings are one bug, and what a plan needs to meet it.
//
// A fingerprint is not a bug. Members whose data differs fail every workload in its own way, so one
// bug has many fingerprints. And "the data differs" is the fingerprint of quite different bugs. Only
// the server's source can settle it, so these rules go by evidence that a campaign can gather:
//
//   - In a run whose members' data differs, what clients saw is a symptom of that.
//   - One kind of wrong answer is one bug, whichever properties it breaks.
//   - A wrong membership is one bug for each fingerprint, however it is reached. So is a crash,
//     except that only the first words of its message count.
//   - Wrong data that needs a fault is another bug than the same finding that needs none.
//     With one fingerprint, it is one bug whichever faults bring it about.
//   - Wrong data that needs the very same faults is one bug, seen through several workloads.
//
// Grouping decides what is shown together and what the search avoids. It never excuses a finding.
package bugs
