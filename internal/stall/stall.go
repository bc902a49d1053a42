// Package stall adds up the time in which a run's machine was too busy.
package stall

import "time"

// Span is a stretch of a run's clock.
type Span struct{ From, To time.Duration }

// Length is 0 for a span that ends before it begins.
func (s Span) Length() time.Duration { return max(0, s.To-s.From) }

// Within returns the part of the span that lies in the other.
func (s Span) Within(other Span) Span { return Span{max(s.From, other.From), min(s.To, other.To)} }

// Times holds stalls in order. Overlaps are merged, because the controller and
// every agent report the same stall.
type Times []Span

// With adds a stall of the given length, which ended no earlier than the others.
func (t Times) With(end, length time.Duration) Times {
	next := Span{end - length, end}
	for len(t) > 0 && t[len(t)-1].To >= next.From {
		next.From = min(next.From, t[len(t)-1].From)
		t = t[:len(t)-1]
	}
	return append(t, next)
}

// Lost is the time that stalls took out of a span.
func (t Times) Lost(in Span) time.Duration {
	var sum time.Duration
	for _, stall := range t {
		sum += stall.Within(in).Length()
	}
	return sum
}
