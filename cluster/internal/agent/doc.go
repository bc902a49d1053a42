// Package agent is the program that runs on every node and does what the
// controller asks: it supervises processes, edits files and cuts links. It uses
// only system calls, so a node needs no shell and no tools.
//
// A new operation is a constant in package wire and a line in routes.go.
package agent
