package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	urfave "github.com/urfave/cli/v2"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/harness"
	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/ownfile"
	"github.com/sunder-harness/sunder/results"
)

func (s *session) reportCommand() *urfave.Command {
	return &urfave.Command{
		Name:      "report",
		Usage:     "draw a run's page again, or an index over many runs",
		ArgsUsage: "PATH...",
		Description: `sunder report sunder-runs/20260101-120000-etcd-ab12
sunder report sunder-runs
sunder report monday tuesday --index week.html --markdown`,
		Flags: []urfave.Flag{
			&urfave.StringFlag{Name: "index", Usage: "write the index to `FILE`", DefaultText: "index.html in the folder, or here if there are several"},
			&urfave.BoolFlag{Name: "markdown", Usage: "print a summary in Markdown, and not the page's path"},
		},
		Action: s.report,
	}
}

func (s *session) report(c *urfave.Context) error {
	if err := arguments(c, 1, -1); err != nil {
		return err
	}
	folders, err := results.Find(c.Args().Slice()...)
	if err != nil {
		return err
	}
	_, notARun := results.Open(c.Args().First())
	alone := c.NArg() == 1 && notARun == nil && !c.IsSet("index")
	page := folders[0].ReportPath()
	if !alone {
		page = c.String("index")
		if page == "" && c.NArg() == 1 {
			page = filepath.Join(c.Args().First(), "index.html")
		} else if page == "" {
			page = "index.html"
		}
		if err := ownfile.Page.MayReplace(page); err != nil {
			return fmt.Errorf("%w: name another with --index", err)
		}
	}
	var all []results.Result
	for _, folder := range folders {
		r, err := s.draw(c.Context, folder, alone)
		if err != nil && (alone || c.Err() != nil) {
			return err
		}
		if err != nil {
			s.say("sunder: " + err.Error()) // the index lists it as unreadable
			r.Dir, r.Verdict, r.Reasons = folder.Dir, checkers.Worst(r.Verdict, checkers.Inconclusive), append(r.Reasons, err.Error())
		}
		all = append(all, r)
	}
	if !alone {
		if err := results.WriteIndex(page, folders); err != nil {
			return failed{err}
		}
	}
	campaigns, err := campaign.Merged(c.Args().Slice()...)
	if err != nil {
		return err
	}
	for _, sum := range campaigns {
		if c.Bool("markdown") {
			s.print(sum.Markdown() + "\n")
		} else {
			s.say(strings.Join(append([]string{fmt.Sprintf("%s: %s, %s", sum.Title(), sum.Verdict, sum.Headline())}, sum.Reasons...), "; "))
		}
	}
	if !c.Bool("markdown") {
		s.print(indented("", page))
		return nil
	}
	// A campaign's runs are told above, where a known finding is no failure.
	all = slices.DeleteFunc(all, func(r results.Result) bool {
		return slices.ContainsFunc(campaigns, func(sum *campaign.Summary) bool { return sum.Holds(r.Dir) })
	})
	if len(all) == 0 {
		return nil
	}
	var summary strings.Builder
	err = results.WriteMarkdown(&summary, all...)
	s.print(summary.String())
	return err
}

// draw returns a run's result. It draws the page if asked to or if there is
// none, and first judges a run whose controller died.
func (s *session) draw(ctx context.Context, folder results.Folder, again bool) (results.Result, error) {
	if folder.Held() {
		return results.Result{}, fmt.Errorf("%s is still running", folder.Dir)
	}
	r, err := folder.Result()
	unjudged := errors.Is(err, fs.ErrNotExist)
	if err == nil {
		err = folder.Confirm(r)
	}
	if _, missing := os.Stat(folder.ReportPath()); !unjudged && (err != nil || !again && missing == nil) {
		return r, err
	}
	h, err := folder.History()
	if err != nil {
		return r, err
	}
	// A stored result stays as it is, since it may have keys that this sunder does not know.
	save := folder.Draw
	if unjudged {
		save = folder.Save
		r = results.Summarize(folder.Dir, h, harness.Judge(ctx, h, harness.Options{Systems: s.Systems, Workloads: s.Workloads, Checkers: s.Checkers}))
	}
	// A judgement that was cut short must not be saved as the run's.
	if err := ctx.Err(); err != nil {
		return r, failed{err}
	}
	if err := save(h, r); err != nil {
		return r, failed{err}
	}
	return r, nil
}

func (s *session) serveCommand() *urfave.Command {
	return &urfave.Command{
		Name:        "serve",
		Usage:       "show a folder of runs in a browser",
		ArgsUsage:   "[FOLDER]",
		Description: "sunder serve\nsunder serve nightly --listen 127.0.0.1:9000",
		Flags:       []urfave.Flag{&urfave.StringFlag{Name: "listen", Usage: "the `ADDRESS` to listen on", Value: "127.0.0.1:8080"}},
		Action:      s.serve,
	}
}

func (s *session) serve(c *urfave.Context) error {
	if err := arguments(c, 0, 1); err != nil {
		return err
	}
	dir := c.Args().First()
	if dir == "" {
		dir = harness.DefaultOut
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	listener, err := net.Listen("tcp", c.String("listen"))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	server := &http.Server{Handler: results.Handler(root), ReadHeaderTimeout: 10 * time.Second}
	defer context.AfterFunc(c.Context, func() { _ = server.Close() })()
	s.print(fmt.Sprintf("http://%v/\n", listener.Addr()))
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return failed{err}
	}
	return nil
}
