package cluster

import "path"

const (
	// SocketRole is the value of SUNDER_AGENT for the first process of a container
	// that its controller did not start, and so cannot attach to. The agent's
	// stream is then the first connection to SocketOf its hostname.
	SocketRole = "socket"
	// SocketDir is the volume that such containers share with their controller.
	SocketDir = "/sunder/sockets"
)

// SocketOf returns where the agent of a node listens in SocketRole.
func SocketOf(node string) string { return path.Join(SocketDir, node) }
