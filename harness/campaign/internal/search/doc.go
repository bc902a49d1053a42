// Package search decides what a guided campaign runs next on one system.
//
// The aim is different bugs an hour. Random plans waste most of an hour in three ways: they do
// what has been done, they run into the same shallow bug, and they wait out windows that only a
// pass needs. So a search does this:
//
//  1. It explores with tries, which are cheap and can never pass. Their plans come in several
//     ways, each with its share of the time: a workload alone, a fresh plan, a fault at its worst or
//     at its plainest, a row of crash points, a row of changes of members, or a mutant of a plan that
//     reached something new and still rare.
//  2. A finding that no known bug explains is a lead. It is reported as a bug only once
//     an ordinary run has shown it too.
//  3. A confirmed bug is shrunk with a few tries, to learn what it needs. Most later plans lack that.
//     Some do not, and run on past the bug to see what lies behind it. A fault whose turn
//     the bug spoilt gets another, without the bug's workload.
//  4. Now and then a new plan gets an ordinary run instead of a try. Only those can pass, and only those make the
//     final checks.
//  5. A bug from the corpus is a lead like any other. So it fails every campaign until it is mended,
//     and is then forgotten.
//
// A [Search] runs nothing and reads no clock. Its caller takes cases from it, runs any number at
// once, and tells it what came of each.
package search
