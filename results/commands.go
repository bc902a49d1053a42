package results

import (
	"os"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// commands lists what a reader can type next. Every rendering takes it from here.
func (f Folder) commands() []page.Command {
	var list []page.Command
	if _, err := os.Stat(f.path(scenarioFile)); err == nil {
		r, _ := f.Result() // a run without one can still be run again
		dir, servers := text.ShellWord(f.Dir), ServerFlags(r.Servers)
		list = append(list, page.Command{Purpose: "Run this plan again", Line: "sunder run " + text.ShellWord(f.path(scenarioFile)) + servers})
		if len(r.Findings) > 0 {
			list = append(list,
				page.Command{Purpose: "Measure how often it fails", Line: "sunder replay " + dir + " --repeat 10" + servers},
				page.Command{Purpose: "Shrink it to a short scenario", Line: "sunder shrink " + dir + servers})
		}
	}
	if _, err := os.Stat(f.Dir); err == nil {
		list = append(list, page.Command{Purpose: "Check this history again", Line: "sunder check " + text.ShellWord(f.Dir)})
	}
	return list
}

// ServerFlags returns the flags, each after a space, that supply a run's servers
// again. It is empty if the plan's version is enough to get the main one.
//
// Deprecated: It is exported for sunder's own packages.
func ServerFlags(servers []history.Server) string {
	var flags string
	for i, s := range servers {
		switch {
		case i == 0 && s.Source == "image":
			flags += " --image " + text.ShellWord(s.Origin)
		case i == 0 && s.Source == "binary":
			flags += " --binary " + text.ShellWord(s.Origin)
		case s.Source == "binary" && s.Name == servers[0].Name:
			flags += " --binary " + text.ShellWord(s.Version+"="+s.Origin)
		case flags != "" && s.Source == "binary":
			flags += " --binary " + text.ShellWord(s.Name+"="+s.Origin)
		}
	}
	return flags
}
