// Package corpus keeps what guided campaigns have learned about one system, in a folder that
// outlives them.
//
//	plans/3f9c….yaml    plans that reached something new
//	bugs/b41e….yaml     a plan for each bug
//	reached/07ad….json  what has been reached
//
// CI kills jobs, runs shards side by side, and restores their folders on top of each other. So:
//
//   - A file is written whole or not at all, is named by the digest of its content, and never changes.
//     Copying corpora into one folder merges them, and several campaigns can share a folder with no lock.
//   - A file is replaced by writing the new one first. A kill in between leaves both, and what they
//     say adds up to the same.
//   - A file that cannot be read is passed over and left alone, as is any file with another kind of name.
//   - A plan is a plain scenario. What the search knows about it is a comment on its last line.
package corpus
