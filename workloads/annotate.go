package workloads

import (
	"context"
	"sync/atomic"
)

type annotationKey struct{}

type annotation struct{ servedBy, detail string }

// Annotate lets a connection say which node really served the operation whose context
// it was given, and attach a detail such as a position in a log. The report shows both.
// Either may be empty. With any other context it does nothing.
func Annotate(ctx context.Context, servedBy, detail string) {
	if told, ok := ctx.Value(annotationKey{}).(*atomic.Pointer[annotation]); ok {
		told.Store(&annotation{servedBy, detail})
	}
}
