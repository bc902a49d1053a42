package cli

import (
	"errors"
	"fmt"

	urfave "github.com/urfave/cli/v2"
)

func (s *session) cleanCommand() *urfave.Command {
	return &urfave.Command{
		Name:        "clean",
		Usage:       "remove what kept or killed runs have left; live runs and run folders stay",
		Description: "sunder clean",
		Action:      s.clean,
	}
}

func (s *session) clean(c *urfave.Context) error {
	if err := arguments(c, 0, 0); err != nil {
		return err
	}
	var (
		problems []error
		count    int
	)
	for _, r := range s.Runtimes {
		if err := r.Available(c.Context); err != nil {
			s.say(fmt.Sprintf("the %s runtime was not cleaned: %v", r.Name(), err))
			continue
		}
		removed, err := r.Clean(c.Context)
		for _, thing := range removed {
			s.print(indented("", "removed "+thing))
		}
		count, problems = count+len(removed), append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return failed{err}
	}
	if count == 0 {
		s.print("nothing to remove\n")
	}
	return nil
}
