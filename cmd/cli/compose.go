package cli

import urfave "github.com/urfave/cli/v2"

func (s *session) composeCommands() []*urfave.Command { return nil }
