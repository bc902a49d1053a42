package cli

import urfave "github.com/urfave/cli/v2"

func (s *session) authoringCommands() []*urfave.Command { return nil }
