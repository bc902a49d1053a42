// Package store has one function of each shape that the compiler makes.
package store

type Log struct{ entries []int }

//go:noinline
func (l *Log) Save(n int) bool {
	if n < 0 {
		println("negative")
		return false
	}

	l.entries = append(l.entries, n)
	return true
}

type Size int

//go:noinline
func (s Size) Twice() int { return int(s) * 2 }

var Count int

func Bump() {
	Count++
}

func BumpThrough() { Bump() }

//go:noinline
func First[T any](list []T) T { return list[0] }
