package cli

import (
	"fmt"
	"path/filepath"

	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/trust"
)

// checkTrust refuses a run whose system file this user has never chosen to run.
func checkTrust(saved *replay.Run) error {
	file := saved.Scenario.SystemFile()
	if file == "" || trust.Granted(filepath.Dir(file)) {
		return nil
	}
	return fmt.Errorf("%s names programs to execute, and has not been run here in this form: read what is in its folder, and then run it once with\n  sunder run %s",
		text.Printable(file), text.ShellWord(filepath.Join(saved.Dir, "scenario.yaml")))
}
