package results

import (
	"os"
	"regexp"
	"strings"

	"github.com/sunder-harness/sunder/results/internal/page"
)

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// commands lists what a reader can type next. Every rendering takes it from here.
func (f Folder) commands() []page.Command {
	var list []page.Command
	if _, err := os.Stat(f.path(scenarioFile)); err == nil {
		list = append(list, page.Command{Purpose: "Run this plan again", Line: "sunder run " + shellPath(f.path(scenarioFile))})
	}
	if _, err := os.Stat(f.Dir); err == nil {
		list = append(list, page.Command{Purpose: "Check this history again", Line: "sunder check " + shellPath(f.Dir)})
	}
	return list
}

// shellPath writes a path so that a shell takes it as one word, and not as a flag.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
