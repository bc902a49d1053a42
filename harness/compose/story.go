package compose

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/harness/replay"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/fingerprint"
	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/nemesis/plan"
)

//go:embed templates
var templates embed.FS

// Evidence is what is known about how an export's plan ends. All of it is optional.
type Evidence struct {
	// History is that of one run of the plan, and Findings are its leading ones.
	History  *history.History
	Findings []checkers.Finding
	// Trials are the runs that were made to measure the rate.
	Trials []checkers.Judgement
}

// promises says what each property means, for a reader who has not heard of sunder.
var promises = map[string]string{
	"views-agree":       "Once the faults have ended, all nodes list the same members.",
	"roster":            "Once the faults have ended, the members are those that the acknowledged changes imply.",
	"no-resurrection":   "A member that was removed or replaced stays out.",
	"unique-identity":   "No two running nodes are admitted under one ID, name or address.",
	"no-stuck-member":   "Once the faults have ended, no member stays joining, leaving or without its vote.",
	"layers-agree":      "Once the faults have ended, each node's lists of members agree with each other.",
	"single-leader":     "No two leaders share a term, and a calm cluster keeps one member as its leader, in one term.",
	"every-node-serves": "Once the faults have ended, every member serves requests that need the leader.",
	"can-join":          "Once the faults have ended, a fresh node can join, and the cluster stays in order.",
	"no-unplanned-exit": "No server exits unless it is asked to.",
	"linearizability":   "Each operation appears to take effect at one instant between its call and its return.",
	"set":               "Every acknowledged element is read back, once, and no other.",
	"lock":              "A lock has one holder at a time, and only the holder's writes are accepted.",
	"lease":             "A lease that is renewed in time lasts, and one that is abandoned expires with its key.",
	"access":            "Every member allows a user what its roles allow, and denies it the rest.",
	"catalog":           "Once the faults have ended, the catalog lists exactly the services that the live agents hold.",
	"watch":             "A watch delivers every change, once and in order.",
	"replicas-agree":    "Once the faults have ended, all replicas hold the same data.",
	"isolation":         "Transactions show no anomaly that the promised isolation level forbids.",
	"clients-recover":   "Once the faults have ended, every kind of request succeeds again through every member.",
	"availability":      "While a quorum is up and connected, writes fail for no longer than the plan's max-outage.",
}

// story is what the folder's texts are filled with.
type story struct {
	Title, System, Image string
	DriverImage          string
	Sunder, Arch         string
	Servers              []history.Server
	Steps, Expected      []string
	Observed             []observation
	// Ran means that there is a run to tell of.
	Ran   bool
	Rates []string
	Plan  string
}

// An observation is a finding, with its proof as a table whose first row is the heading.
type observation struct {
	Summary, OperatorError string
	Rows                   [][]string
}

func (e *Export) tell(seen Evidence, saved string) story {
	sc := e.Scenario
	s := story{
		System: e.system, Image: e.manifest.Image, DriverImage: e.controller.Image, Sunder: cluster.Version(), Arch: runtime.GOARCH,
		Servers: e.manifest.Stock.Servers, Ran: seen.History != nil, Plan: saved,
		Steps: slices.Concat(setting(sc, e.job.Tailoring().Secure), steps(seen.History)), Rates: rates(seen),
	}
	// An image or a command may be of no known version.
	if version := s.Servers[0].Version; strings.HasPrefix(version, "v") {
		s.System += " " + version
	}
	for _, later := range s.Servers[1:] {
		if later.Name == s.Servers[0].Name {
			s.System += " and " + later.Version
		}
	}
	s.Title = s.System + ": " + cmp.Or(sc.Name, "a plan of faults")
	var properties []string
	for i, f := range seen.Findings {
		if i == 0 {
			s.Title = s.System + ": " + f.Summary
		}
		properties = append(properties, f.Property)
		s.Observed = append(s.Observed, observation{Summary: f.Summary, OperatorError: f.OperatorError, Rows: proof(f)})
	}
	if len(properties) == 0 {
		for _, expected := range sc.Expect {
			properties = append(properties, fingerprint.Property(string(expected)))
		}
	}
	for _, property := range properties {
		if promise := cmp.Or(promises[property], "The property "+property+" holds."); !slices.Contains(s.Expected, promise) {
			s.Expected = append(s.Expected, promise)
		}
	}
	return s
}

// setting describes the cluster and its load.
func setting(sc *plan.Scenario, secure bool) []string {
	var nodes, settings []string
	for _, kind := range slices.Sorted(maps.Keys(sc.Nodes)) {
		nodes = append(nodes, strings.TrimSpace(fmt.Sprint(sc.Nodes[kind], " ", kind)))
	}
	start := "Form a cluster of " + strings.Join(nodes, " and ") + " nodes, called n1, n2 and so on"
	if len(sc.Boot) > 0 {
		start += " (started at first: " + strings.Join(words(sc.Boot), ", ") + ")"
	}
	for _, key := range slices.Sorted(maps.Keys(shareable(sc.Set))) {
		settings = append(settings, key+"="+sc.Set[key])
	}
	if secure {
		settings = append(settings, "mutual TLS and access control")
	}
	if sc.Config != "" {
		settings = append(settings, "the configuration in "+configDir+"/")
	}
	if len(settings) > 0 {
		start += ", with " + strings.Join(settings, ", ")
	}
	if slices.Equal(sc.Workload, []plan.Word{plan.None}) {
		return []string{start + "."}
	}
	pace := "as fast as they can"
	if *sc.Rate > 0 {
		pace = fmt.Sprintf("at %d operations a second", *sc.Rate)
	}
	return []string{start + ".", fmt.Sprintf("Keep %d clients running the %s workload, %s.", sc.Concurrency, strings.Join(words(sc.Workload), " and the "), pace)}
}

// steps retells what was done to the cluster, up to the end of the heal.
func steps(h *history.History) []string {
	if h == nil {
		return []string{"Carry out the steps of the plan below.", "End every fault, and let the cluster settle."}
	}
	var (
		told  []string
		line  = map[int]int{}
		phase history.Phase
	)
	for _, e := range h.Events {
		phase = cmp.Or(e.Phase, phase)
		s := e.Step
		if s == nil || s.Parent != 0 || s.Plan == 0 && s.Undoes == 0 && phase != history.PhaseHeal {
			continue
		}
		i, begun := line[s.ID]
		switch {
		case s.Outcome == history.Begin:
			line[s.ID], told = len(told), append(told, fmt.Sprintf("At %.1f s, %s.", e.Time.Seconds(), s.Text))
		case begun && s.Outcome != history.OK:
			told[i] += " (" + strings.TrimSuffix(fmt.Sprintf("Outcome: %s: %s", s.Outcome, s.Error), ": ") + ")"
		}
	}
	return append(told, fmt.Sprintf("With every fault ended, allow the cluster %.0f s to settle.", h.Header.Rules.Deadline.Seconds()))
}

// proof lays out who believed what, or the operations that cannot be ordered.
func proof(f checkers.Finding) (rows [][]string) {
	if t := f.Table; t != nil {
		rows = append(rows, append([]string{t.Layer + " view of"}, t.Members...), append([]string{"expected"}, t.Expected...))
		for _, row := range t.Rows {
			rows = append(rows, append([]string{"seen by " + strings.Join(row.Observers, ", ")}, row.Cells...))
		}
		return rows
	}
	moment := func(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) }
	for i, op := range f.Witness {
		if i == 0 {
			rows = append(rows, []string{"client", "node", "key", "operation", "called", "returned"})
		}
		returned := moment(op.Return)
		if op.Outcome == history.Unknown {
			returned = "never"
		}
		rows = append(rows, []string{fmt.Sprint(op.Process), op.Node, op.Key, op.Label(), moment(op.Call), returned})
	}
	return rows
}

// rates counts the trials that came to a conclusion.
func rates(seen Evidence) (told []string) {
	if len(seen.Trials) == 0 {
		return nil
	}
	for _, f := range seen.Findings {
		var rate replay.Rate
		for _, trial := range seen.Trials {
			rate.Count(trial, f.ID())
		}
		told = append(told, fmt.Sprintf("%s showed in %v conclusive runs, out of %d made to measure it.", f.ID(), rate, len(seen.Trials)))
	}
	if len(told) == 0 {
		var rate replay.Rate
		for _, trial := range seen.Trials {
			rate.Count(trial, "")
		}
		told = []string{fmt.Sprintf("No finding in %d conclusive runs, out of %d.", rate.Runs, len(seen.Trials))}
	}
	return told
}

func words(list []plan.Word) (texts []string) {
	for _, w := range list {
		texts = append(texts, string(w))
	}
	return texts
}

// markup is what could turn a server's words into a link, a tag, a mention or a cell.
var markup = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "<", `\<`, "|", `\|`, "@", "&#64;")

func (s story) write(dir, name string) error {
	t, err := template.New(name+".tmpl").Funcs(template.FuncMap{
		"plain": func(s string) string { return markup.Replace(text.Printable(s)) },
		"next":  func(i int) int { return i + 1 },
		// An indented block, unlike a fenced one, cannot be ended from within.
		"indent": func(text string) string { return "    " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n    ") },
	}).ParseFS(templates, "templates/"+name+".tmpl")
	if err != nil {
		return err
	}
	var text bytes.Buffer
	if err := t.Execute(&text, s); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), text.Bytes(), 0o644)
}
