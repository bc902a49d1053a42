package testkit

import "testing"

// ShowsSometime fails the test unless one of four runs shows a bug. It is for a bug that a
// fault misses if it comes at the wrong moment, and never for a run that must pass.
func ShowsSometime(t *testing.T, bug string, run func() (shown bool)) {
	t.Helper()
	const runs = 4
	for range runs {
		if run() {
			return
		}
	}
	t.Errorf("none of %d runs showed %s", runs, bug)
}
