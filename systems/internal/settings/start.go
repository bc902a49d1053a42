package settings

import (
	"fmt"

	"github.com/sunder-harness/sunder/internal/secret"
)

// CheckForOneStart refuses a setting that a step may not give to one start of a node. The
// patterns are the keys that a run sets itself, or turns off. A secret is refused too, since
// steps are saved as they were written.
func CheckForOneStart(key, value string, reserved ...string) error {
	tree, taken := Tree{}, false
	if err := tree.Set(key, value); err != nil {
		return err
	}
	for _, pattern := range reserved {
		tree.visit("", pattern, func(Tree, string, string) { taken = true })
	}
	switch {
	case taken:
		return fmt.Errorf("sunder decides %q itself, so a step cannot set it", key)
	case len(secret.In(key, value)) > 0:
		return fmt.Errorf(`the value of %q is a secret, and steps are saved as they are written: give it under the scenario's "set"`, key)
	}
	return nil
}
