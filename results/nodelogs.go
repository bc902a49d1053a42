package results

import (
	"path/filepath"
	"time"

	"github.com/sunder-harness/sunder/results/internal/nodelog"
)

// nodeLogLimit keeps a server that floods its log from filling the disk.
const nodeLogLimit = 64 << 20

// NodeLogs holds what one node's processes print, in nodes/NODE/PROCESS.log.
// It is safe for concurrent use.
//
// Deprecated: It is exported for sunder's own packages.
type NodeLogs struct {
	w *nodelog.Writer
}

// NodeLogs starts the logs of a node. Call it once for each node.
func (f Folder) NodeLogs(node string) *NodeLogs {
	return &NodeLogs{nodelog.NewWriter(filepath.Join(f.path(nodesDir), nodelog.FileName(node)), nodeLogLimit)}
}

// Write appends a line, stamped with the run's clock, and does not keep the
// slice. Past 64 MiB for the node only the last lines are kept, and the file
// says what was dropped.
func (l *NodeLogs) Write(process string, at time.Duration, line []byte) { l.w.Write(process, at, line) }

// Close flushes the logs, and returns the first failure to write them. Later
// lines are ignored.
func (l *NodeLogs) Close() error { return l.w.Close() }
