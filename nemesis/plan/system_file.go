package plan

import (
	"path/filepath"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// SystemFile returns the path of the file that describes the scenario's system,
// or "" if the scenario names a system of the program's. A relative path in a
// scenario counts from the scenario's folder.
func (s *Scenario) SystemFile() string {
	switch {
	case !yamlfile.IsFile(s.System):
		return ""
	case filepath.IsAbs(s.System):
		return s.System
	}
	return filepath.Join(filepath.Dir(s.file), filepath.FromSlash(s.System))
}

// SystemFrom returns what System must be in a copy of the scenario that is saved in dir.
func (s *Scenario) SystemFrom(dir string) string {
	if s.SystemFile() == "" {
		return s.System
	}
	// Without a working directory these fail, and so does Rel.
	file, _ := filepath.Abs(s.SystemFile())
	from, _ := filepath.Abs(dir)
	if relative, err := filepath.Rel(from, file); err == nil {
		return filepath.ToSlash(relative)
	}
	return s.SystemFile()
}

// Commands lists what the steps execute on nodes, each with its arguments. Like a
// system's file, they are not to be run from a folder of unknown origin.
func (s *Scenario) Commands() (all [][]string) {
	for _, step := range s.Steps {
		if args, ok := step.Args.(interface{ Command() []string }); ok {
			all = append(all, args.Command())
		}
	}
	return all
}
