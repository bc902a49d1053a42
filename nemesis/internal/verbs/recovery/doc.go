// Package recovery has the verbs of an operator's worst day: losing a majority, forcing the
// survivors into a new cluster, and restoring a backup.
//
// A recovery may take back writes that were acknowledged, but only those that the procedure
// admits: none that the survivor had applied, and none from before the backup. No client can
// know which those are. So the harness writes keys of its own, called marks, one after another:
//
//   - A write that was acknowledged before a mark was sent comes before it in the store's log.
//     Whatever holds the mark must hold that write too.
//   - The part "rewind" logs which mark the survivor or the backup holds, as a [history.Rewind].
//   - The part "verify" looks for that mark and the later ones in the recovered cluster, and
//     logs them as a [history.Resumed].
//
// Say that marks 1 to 9 are acknowledged, and n3 is cut off after mark 6. If the cluster is forced
// from n3, everything before mark 5 must survive (see [marks.promised] for why not 6). Finding
// marks 5 and 6 but not 7 shows that the writes sent after mark 7 are lost.
//
// A recovery is one change, as in package members: if the system refuses a task, the rest is
// taken up again later.
package recovery

// group is the word of --nemesis that selects these verbs.
const group = "recovery"
