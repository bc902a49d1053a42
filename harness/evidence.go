package harness

import (
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems"
)

const (
	// dumpTimeout is all that a hung server can add to a run.
	dumpTimeout = 3 * time.Second
	copyTimeout = 5 * time.Minute
)

// gather collects what a bug report needs while the nodes are still there. The
// verdict comes later, and what is gathered is kept only for a violation.
func (r *run) gather(ctx context.Context) {
	var nodes sync.WaitGroup
	for _, name := range r.layout.Names() {
		if setup, started := r.nemesis.LastSetup(name); started {
			r.noteSetup(name, setup)
			nodes.Go(func() { r.noteGoroutines(context.WithoutCancel(ctx), name) })
		}
	}
	if nodes.Wait(); !r.options.SaveData {
		return
	}
	// An interrupt ends the copy, which can take minutes.
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	err := r.nemesis.Frozen(ctx, func(name, dataDir string) {
		if err := r.copyData(ctx, name, dataDir); err != nil {
			r.evidence.Missing(name, "data", r.redactor.String(err.Error()))
		}
	})
	if err != nil {
		r.evidence.Missing("the nodes", "data", err.Error())
	}
}

func (r *run) noteSetup(node string, setup systems.Setup) {
	var command strings.Builder
	for _, p := range setup.Processes {
		words := append(append(append([]string{}, p.Env...), p.Path), p.Args...)
		fmt.Fprintln(&command, strings.Join(words, " \\\n  "))
	}
	for _, f := range append([]systems.File{{Path: "command.txt", Data: []byte(command.String())}}, setup.Files...) {
		// A system's own file may hold secrets that no setting has named.
		text := r.redactor.String(string(f.Data))
		r.evidence.Add(node, path.Base(f.Path), []byte(secret.NewRedactor(secret.In("", text)...).String(text)))
	}
}

func (r *run) noteGoroutines(ctx context.Context, node string) {
	_, conn, _ := r.nemesis.Running(node)
	dumper, ok := conn.(systems.Dumper)
	if !ok {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, dumpTimeout)
	defer cancel()
	if dump, err := dumper.Goroutines(ctx); err != nil {
		r.evidence.Missing(node, "goroutines", r.redactor.String(err.Error()))
	} else {
		r.evidence.Add(node, "goroutines.txt", r.redactor.Bytes(dump))
	}
}

func (r *run) copyData(ctx context.Context, node, dataDir string) error {
	file, err := r.evidence.Create(node, results.DataArchive)
	if err != nil {
		return err
	}
	packed, _ := gzip.NewWriterLevel(file, gzip.BestSpeed) // the level is valid
	return errors.Join(r.nemesis.Agent(node).Archive(ctx, dataDir, packed), packed.Close(), file.Close())
}
