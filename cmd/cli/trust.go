package cli

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/trust"
)

// checkTrust refuses a run whose system file, or exec step, this user has never chosen to run.
func checkTrust(saved *replay.Run) error {
	file := saved.Scenario.SystemFile()
	if slices.ContainsFunc(saved.Scenario.Commands(), func(words []string) bool { return !trust.GrantedCommand(words) }) {
		file = filepath.Join(saved.Dir, "scenario.yaml")
	} else if file == "" || trust.Granted(filepath.Dir(file)) {
		return nil
	}
	return fmt.Errorf("%s names programs to execute, and has not been run here in this form: read what is in its folder, and then run it once with\n  sunder run %s",
		text.Printable(file), text.ShellWord(filepath.Join(saved.Dir, "scenario.yaml")))
}
