// Package mutate draws the plans of a guided campaign: fresh ones, rows of crash points or of
// changes, and variations of plans that reached something new.
//
// Changing a scenario at random mostly breaks it, or breaks the system's rules. So:
//
//   - Every plan that comes out has been validated, and is a plain scenario that its file says whole.
//   - Apart from crash points and [Mutator.Plain], steps are drawn by their verb's own generator. Those that were drawn
//     together, an episode, are added, moved and dropped together. No removal loses the join that makes up for it.
//   - A mutation goes by what a verb's kind says of it, and knows no verb but the one that waits.
//     A new verb or workload is searched as soon as it is listed.
//   - What the user fixed, such as a setting or the workload, stays fixed.
//   - A plan is never changed in place.
//
// For example, "join a learner" may become "join a learner; pause the leader while the join is
// announced", and then "...; crash the newcomer in a function that only the join reached".
package mutate
