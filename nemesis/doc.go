// Package nemesis executes a plan against a cluster: it starts the nodes,
// breaks things, heals them, and records each step with its outcome.
//
// The difficulty is that the checkers must be able to trust the record, although
// faults overlap and the system may refuse a change halfway. The rules are these:
//
//   - What the system under test does is not an error here. A step that the system
//     refuses, or that finds no target, ends in the history as fail, unknown or skipped.
//     An error means that the harness failed, a fault had no effect, or a founding node
//     would not start with its configuration.
//   - Every fault and every heal is probed, and a lasting fault leaves a function that undoes it.
//   - A change of members is a list of small steps. If one is refused, the rest
//     are kept, and resumed before the next change and in the final heal.
//   - A step that breaks the system's rules is labelled an operator error, or is not done.
//   - An exit is planned only if a step asked for it or permits it.
//
// For example, "replace: leader" resolves its target from the latest views in the
// history. It then kills that node, has another voter remove it, announces a spare
// node, starts that, and waits until it serves. The removal and the announcement
// each log a [history.Change], called a claim. From the claims the checkers build the
// roster: the list of members that the cluster should have.
//
// This package is the public entry point: [Verb] and [Fault] add a verb of your own, and the
// harness drives a run through the rest. The work is done in nemesis/internal,
// where each package imports only those below it:
//
//	verbs/...  one file a verb: arguments, check, generator, effect, probe and undo
//	members    the small steps of membership and identity changes, and the final heal
//	steps      running a step: triggers, targets, outcomes, recording and the undo list
//	nodes      the only writer of a node's state, by named transitions
//	board      the latest views and steps of the history, for triggers and targets
//	agent      the interface to a node's agent, which tests fake
//	ability    what a system can do
//	quantity   sizes and rates in the arguments of verbs
package nemesis
