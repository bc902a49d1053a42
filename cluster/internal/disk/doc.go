// Package disk knows which of a node's data would survive a loss of power, and
// makes its syncs slow or fail. It needs no privilege, and no change to the server.
// A FUSE file system such as LazyFS would need a privilege.
//
// A killed process loses nothing that it wrote, since the kernel still has it. So
// a [Disk] keeps a shadow of the data directory: what a real disk would hold. The
// node's processes run under a seccomp filter, which stops a thread at certain
// system calls until the Disk has seen them. At a sync, the Disk brings the file's
// shadow up to date. [Disk.Cut] then makes the directory equal to the shadow.
//
// Three rules hold throughout:
//
//  1. When in doubt, data survives. To lose a synced byte would be a false alarm.
//  2. The filter reports a call before the kernel carries it out. So a call's
//     effect is noted again at every sync, until its thread is known to have left it.
//  3. Plain writes are not intercepted, since most of them go to sockets. A small
//     file is copied whole. In a large one, what was written lies between where
//     each descriptor was at the last sync or seek, and where it is now.
//
// For example, a server appends A to its log, syncs it, and appends B. At the sync
// its descriptor has moved past A, so the pages of A are copied. At the cut the
// pages of B differ from the shadow, and are overwritten or cut off.
package disk
