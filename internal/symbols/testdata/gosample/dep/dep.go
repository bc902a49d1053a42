// Package dep stands for a library of another publisher.
package dep

//go:noinline
func Save(n int) int { return n * 7 }
