package cli

import (
	"bufio"
	"cmp"
	"errors"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/history/jepsen"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/nemesis"
	"github.com/sunder-harness/sunder/results"
)

func (s *session) exportCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "export",
		Usage:     "print a run's operations as EDN, for Knossos or Elle",
		ArgsUsage: "RUN",
		Description: `sunder export sunder-runs/20260101-120000-etcd-ab12 > history.edn
sunder export sunder-runs/20260101-120000-etcd-ab12 --key k0 > one-register.edn`,
		Flags: []urfave.Flag{
			&urfave.StringFlag{Name: "workload", Usage: "the `WORKLOAD` to export", DefaultText: "the run's first"},
			&urfave.StringFlag{Name: "key", Usage: "export one `KEY` alone, as plain Knossos expects"},
			&urfave.BoolFlag{Name: "elle", Usage: "export transactions for Elle: the append workload, or else the registers for rw-register"},
		},
		Action: s.export,
	}
}

func (s *session) export(c *urfave.Context) error {
	if err := arguments(c, 1, 1); err != nil {
		return err
	}
	folder, err := results.Open(c.Args().First())
	if err != nil {
		return err
	}
	h, err := folder.History()
	if err != nil {
		return err
	}
	names := append(h.Header.Workloads, nemesis.Scripted)
	workload := cmp.Or(c.String("workload"), names[0])
	if err := nearest.Check("workload of the run", workload, names...); err != nil {
		return err
	}
	out := bufio.NewWriter(s.stdout)
	switch {
	case c.Bool("elle") && c.IsSet("key"):
		err = errors.New("--elle exports all keys, so it takes no --key")
	case c.Bool("elle"):
		err = jepsen.ExportTransactions(out, h, c.String("workload"))
	case c.IsSet("key"):
		err = jepsen.ExportKey(out, h, workload, c.String("key"))
	default:
		err = jepsen.Export(out, h, workload)
	}
	if err := out.Flush(); err != nil {
		return failed{err}
	}
	return err
}
