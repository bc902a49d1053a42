package members

import (
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/servers"
)

// Version is the argument that names a version. It is normalized when it is decoded, and not
// in Check, because validation must not modify a step: the shrinker validates plans that share
// steps concurrently.
type Version string

// UnmarshalText normalizes a version. It keeps invalid text as it is, so that Check can report it.
func (v *Version) UnmarshalText(text []byte) error {
	*v = Version(text)
	if normal, err := servers.Normalize(string(text)); err == nil {
		*v = Version(normal)
	}
	return nil
}

// Check notes that the plan runs the version, unless it is empty.
func (v Version) Check(s *plan.Scope) error { return s.UseVersion(new(string(v))) }
