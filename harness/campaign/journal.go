package campaign

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/results"
	"github.com/sunder-harness/sunder/systems/servers"
)

const journalFile = "journal.jsonl"

// header is the journal's first line. It tells whether a folder holds this campaign.
type header struct {
	Format int    `json:"format"`
	Name   string `json:"name"`
	Seed   int64  `json:"seed"`
	Matrix string `json:"matrix"`
	Guided bool   `json:"guided,omitempty"`
}

// record is what a campaign keeps of a run, even after its folder is pruned.
type record struct {
	Cell   string `json:"cell"`
	Round  int    `json:"round"`
	Replay string `json:"replay,omitempty"`
	Seed   int64  `json:"seed"`
	// Run is the name of the run's folder, and Bytes its size.
	Run     string           `json:"run"`
	Bytes   int64            `json:"bytes"`
	Version string           `json:"version"`
	Verdict checkers.Verdict `json:"verdict"`
	// Failed means that the harness failed. Verdict alone cannot show that, since a violation
	// outranks an error.
	Failed   bool          `json:"failed,omitempty"`
	Reason   string        `json:"reason,omitempty"`
	Findings []sighting    `json:"findings,omitempty"`
	Duration time.Duration `json:"duration"`
	// At is how much of the budget had been spent when the run ended.
	At time.Duration `json:"at"`
	// Try is set if the run was one, and says how much had been reached after it.
	Try *searchlog.Sample `json:"try,omitempty"`
	// Why is what a guided campaign made the run for.
	Why string `json:"why,omitempty"`
}

// sighting is a finding of one run. Findings that are only symptoms of another are not kept.
type sighting struct {
	Signature string `json:"signature"`
	// Fingerprint is missing from the journals of earlier releases.
	Fingerprint string `json:"fingerprint,omitempty"`
	Summary     string `json:"summary"`
	// Expected means that the scenario expects this finding.
	Expected bool `json:"expected,omitempty"`
	// Controlled means that the run is a scenario's control, which should not show this finding.
	Controlled bool `json:"controlled,omitempty"`
}

func (s sighting) id() string { return cmp.Or(s.Fingerprint, s.Signature) }

// shows reports whether the run has a finding with that fingerprint or signature.
func (r record) shows(id string) bool {
	return slices.ContainsFunc(r.Findings, func(s sighting) bool { return s.id() == id || s.Signature == id })
}

func recordOf(cell *cell, c Case, result results.Result) record {
	r := record{Cell: c.Cell, Round: c.Round, Replay: c.Replay, Why: c.Why, Version: cell.version(), Verdict: checkers.Worst(result.Verdict), Seed: result.Seed, Duration: result.Duration}
	r.Failed = result.HarnessFailed || r.Verdict == checkers.Error
	if result.Dir != "" {
		r.Run, r.Bytes = filepath.Base(result.Dir), sizeOf(result.Dir)
	}
	if len(result.Servers) > 0 {
		r.Version = result.Servers[0].Version
	}
	if len(result.Reasons) > 0 {
		r.Reason = result.Reasons[0]
	}
	for _, f := range result.Findings {
		if f.FollowsFrom != "" || slices.ContainsFunc(r.Findings, func(s sighting) bool { return s.id() == f.ID() }) {
			continue
		}
		names := func(word plan.Word) bool { return f.Is(string(word)) }
		r.Findings = append(r.Findings, sighting{
			Signature: f.Signature, Fingerprint: f.Fingerprint, Summary: f.Summary,
			Expected: slices.ContainsFunc(cell.base.Expect, names), Controlled: slices.ContainsFunc(cell.controls, names),
		})
	}
	return r
}

// matrixDigest digests everything that decides the cases, and the system and server that the
// user supplied, so that a campaign is never resumed with another build. It leaves out the
// number of rounds, so that a finished campaign can be extended.
func (c *Campaign) matrixDigest() string {
	digest := sha256.New()
	fmt.Fprintln(digest, c.harness.Image)
	if c.harness.Config != "" || c.harness.Secure {
		fmt.Fprintln(digest, c.harness.Config, c.harness.Secure)
	}
	for _, binary := range c.binaries {
		// An unreadable binary is reported elsewhere, before the first run.
		if file, err := os.Open(binary.Path); err == nil {
			_, _ = io.Copy(digest, file)
			_ = file.Close()
		}
	}
	for _, cell := range c.cells {
		fmt.Fprintln(digest, cell.name, cell.config, string(cell.base.Marshal()), cell.sizes(), cell.faults, cell.workloads, cell.entry.Vary == nil || *cell.entry.Vary)
		fmt.Fprint(digest, cell.system.Digest)
		for _, p := range cell.system.Programs {
			// A missing program is also reported before the first run, unless a supplied
			// binary replaces it.
			if installed, err := servers.Command(p.Name, p.Command); err == nil {
				fmt.Fprint(digest, installed.Digest)
			}
		}
	}
	return fmt.Sprintf("%.8x", digest.Sum(nil))
}

// journal is a folder's list of finished runs, one to a line.
type journal struct {
	path    string
	header  header
	records []record
	// intactSize is the length of the file, without a last line that a crash has left incomplete.
	intactSize int64
}

func readJournal(dir string) (*journal, error) {
	j := &journal{path: filepath.Join(dir, journalFile)}
	data, err := os.ReadFile(j.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	data = data[:bytes.LastIndexByte(data, '\n')+1]
	j.intactSize = int64(len(data))
	for i, line := range slices.Collect(bytes.Lines(data)) {
		var r record
		if i == 0 {
			err = json.Unmarshal(line, &j.header)
		} else if err = json.Unmarshal(line, &r); err == nil {
			j.records = append(j.records, r)
		}
		if j.header.Format > Format {
			return nil, fmt.Errorf("%s: journal format %d is newer than this sunder, which reads up to %d: upgrade sunder, or choose another --out", j.path, j.header.Format, Format)
		}
		// Pruning deletes the folders that a journal names, so each must be a plain name
		// inside the campaign's folder.
		if err != nil || j.header.Format != Format || r.Run != "" && (r.Run != filepath.Base(r.Run) || r.Run == "." || !filepath.IsLocal(r.Run)) {
			return nil, fmt.Errorf("%s:%d: not a journal that this sunder can resume: choose another --out", j.path, i+1)
		}
	}
	return j, nil
}

// begin takes the journal for this process alone, until release is called, and
// readies it for records.
func (j *journal) begin() (release func() error, err error) {
	dir := filepath.Dir(j.path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	lock := flock.New(j.path, flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	// Another campaign may hold the lock, or may have written to the journal and ended since it was read.
	if now, err := readJournal(dir); !locked || err != nil || now.intactSize != j.intactSize {
		return nil, errors.Join(fmt.Errorf("another campaign is using %s: choose another --out", dir), lock.Unlock())
	}
	if j.intactSize > 0 {
		err = os.Truncate(j.path, j.intactSize)
	} else {
		line, _ := json.Marshal(j.header) // plain data cannot fail
		err = os.WriteFile(j.path, append(line, '\n'), 0o644)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	return lock.Unlock, nil
}

func (j *journal) add(r record) error {
	j.records = append(j.records, r)
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(r), file.Close())
}
