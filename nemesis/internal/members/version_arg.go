package members

import (
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems/servers"
)

// Version is the argument that names a version. It gets its one spelling as it is read,
// because validation must not write: plans that are shrunk side by side share their steps.
type Version string

// UnmarshalText keeps what is no version as it was written, for Check to refuse.
func (v *Version) UnmarshalText(text []byte) error {
	*v = Version(text)
	if normal, err := servers.Normalize(string(text)); err == nil {
		*v = Version(normal)
	}
	return nil
}

// Check notes that the plan runs the version, unless it is empty.
func (v Version) Check(s *plan.Scope) error { return s.UseVersion(new(string(v))) }
