package workloads

import (
	"io"
	"reflect"
)

// Partial is a connection that has more methods than its system has abilities,
// as when a file describes the system.
type Partial interface {
	// Offers reports whether an interface that the connection implements is for use.
	Offers(ability reflect.Type) bool
}

// Has reports whether a connection offers the interface T. It is the usual
// value of Workload.Fits.
func Has[T any](conn io.Closer) bool {
	if partial, ok := conn.(Partial); ok && !partial.Offers(reflect.TypeFor[T]()) {
		return false
	}
	_, ok := conn.(T)
	return ok
}
