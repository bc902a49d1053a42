package plan

import "path/filepath"

// ConfigPath returns where Config is. A relative path counts from the scenario's folder.
func (s *Scenario) ConfigPath() string {
	if s.Config == "" || filepath.IsAbs(s.Config) {
		return s.Config
	}
	return filepath.Join(filepath.Dir(s.file), filepath.FromSlash(s.Config))
}
