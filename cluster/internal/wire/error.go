package wire

import (
	"errors"
	"io/fs"
	"syscall"
)

// ErrNotRunning means that no live process has the given name.
var ErrNotRunning = errors.New("not running")

// causes are the errors that errors.Is still recognises at the other end. They
// travel by position, since error numbers differ between operating systems.
var causes = []error{
	nil,
	ErrNotRunning,
	fs.ErrNotExist,
	fs.ErrExist,
	fs.ErrPermission,
	syscall.ENOSPC,
	syscall.ECONNREFUSED,
	syscall.EHOSTUNREACH,
	syscall.ENETUNREACH,
	ErrUnknownPoint,
	ErrUntraceable,
	ErrUntracked,
}

// Error is an error from the other end.
type Error struct {
	Message string
	Cause   uint
}

// flatten prepares err, which may be nil, for sending.
func flatten(err error) *Error {
	if err == nil {
		return nil
	}
	flat := &Error{Message: err.Error()}
	for i, cause := range causes {
		if errors.Is(err, cause) {
			flat.Cause = uint(i)
			break
		}
	}
	return flat
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	if e.Cause >= uint(len(causes)) {
		return nil
	}
	return causes[e.Cause]
}
