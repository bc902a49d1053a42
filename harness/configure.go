package harness

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/secret"
	"github.com/sunder-harness/sunder/nemesis/plan"
	"github.com/sunder-harness/sunder/systems"
)

// configure makes the adapter, from the settings and the user's own configuration.
func (j *Job) configure() error {
	sc := j.Scenario
	config, secrets, err := j.settings()
	if err != nil {
		return err
	}
	config.Path, err = j.findConfig()
	if err != nil {
		return err
	}
	config.Secure, config.Voters = sc.Secure || j.options.Secure, sc.Nodes.Count(j.system.Groups()[0].Kinds)
	j.adapter, err = j.system.Configure(config)
	if err != nil {
		err = errors.New(secret.NewRedactor(secrets...).String(err.Error()))
		if config.Path != "" {
			return err
		}
		return sc.ErrorAt("set", err)
	}
	switch tailored, ok := j.adapter.(systems.Tailored); {
	case ok:
		j.tailoring = tailored.Tailoring()
		j.system.Pace, j.tailoring.Path = j.tailoring.Pace, config.Path
	case config.Path != "":
		return fmt.Errorf("%s takes no --config: give its settings with --set", j.system.Name)
	case config.Secure:
		return fmt.Errorf("sunder cannot run %s with --secure", j.system.Name)
	}
	sc.Config, sc.Secure, sc.Set = config.Path, config.Secure, withoutValues(sc.Set, j.tailoring.TurnedOff)
	if confidential, ok := j.adapter.(systems.Confidential); ok {
		secrets = append(secrets, confidential.Secrets()...)
	}
	j.tailoring.Secrets = append(j.tailoring.Secrets, secrets...)
	j.redactor = secret.NewRedactor(j.tailoring.Secrets...)
	j.options = j.options.redacted(j.redactor)
	return nil
}

// withoutValues keeps the keys that were turned off, so that a replay lists them
// too. Their values name other hosts, often with a secret of no known shape.
func withoutValues(set plan.Settings, turnedOff []string) plan.Settings {
	set = maps.Clone(set)
	for key := range set {
		if slices.ContainsFunc(turnedOff, func(off string) bool { return strings.HasPrefix(strings.TrimLeft(key, "-")+".", off+".") }) {
			set[key] = "turned off"
		}
	}
	return set
}

// settings sorts the keys of --set into the adapter's own, with their defaults, and the rest.
func (j *Job) settings() (config systems.Config, secrets []string, err error) {
	sc := j.Scenario
	config.Own, config.Version = map[string]string{}, sc.Version
	var own []string
	for _, s := range j.system.Settings {
		own, config.Own[s.Key] = append(own, s.Key), s.Choices[0]
	}
	for _, key := range slices.Sorted(maps.Keys(sc.Set)) {
		secrets = append(secrets, secret.In(key, sc.Set[key])...)
		switch i := slices.Index(own, strings.ToLower(key)); {
		case sc.Set[key] == secret.Mark:
			err = fmt.Errorf("the value of %s is a secret, and was not saved: give it again with --set %[1]s=VALUE", key)
		case i >= 0:
			config.Stated = append(config.Stated, own[i])
			config.Own[own[i]], err = valueOf(j.system.Settings[i], sc.Set[key])
		// A slip in one of the adapter's own keys must not reach the server as its key.
		case j.system.PassThrough == "" || nearest.Close(key, own):
			err = nearest.Unknown("setting", key, own)
		default:
			config.Extra = append(config.Extra, systems.KeyValue{Key: key, Value: sc.Set[key]})
		}
		if err != nil {
			return config, nil, sc.ErrorAt("set."+key, err)
		}
	}
	return config, secrets, nil
}

// valueOf takes a choice in any letter case, and spells it as the system does. A free value stays as it was written.
func valueOf(s systems.Setting, written string) (string, error) {
	if s.Free || slices.Contains(s.Choices, written) {
		return written, nil
	}
	if i := slices.IndexFunc(s.Choices, func(choice string) bool { return strings.EqualFold(choice, written) }); i >= 0 {
		return s.Choices[i], nil
	}
	return "", nearest.Unknown("value of "+s.Key, written, s.Choices)
}

// findConfig returns an absolute path, so that the saved scenario finds the file from its own folder.
func (j *Job) findConfig() (string, error) {
	path := cmp.Or(j.options.Config, j.Scenario.ConfigPath())
	if path == "" {
		return "", nil
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) && j.options.Config == "":
		return "", j.Scenario.ErrorAt("config", fmt.Errorf("%s is not there, and sunder keeps no copy of a configuration: give it with --config", path))
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("--config: there is no %s", path)
	case err != nil:
		return "", fmt.Errorf("--config: %w", err)
	case !info.IsDir() && !info.Mode().IsRegular():
		return "", fmt.Errorf("--config: %s must be a file, since each run reads it again", path)
	}
	return filepath.Abs(path)
}

// ConfigChanged reports whether a saved run names a configuration that now says
// something else than it did, secrets aside. One that cannot be read is left for Prepare to refuse.
func (o Options) ConfigChanged(sc *plan.Scenario, h history.Header) bool {
	j := &Job{Scenario: sc}
	path, err := j.findConfig()
	if path == "" || err != nil {
		return false
	}
	j.system, err = o.FindSystem(sc)
	if err == nil {
		j.adapter, err = j.system.Configure(systems.Config{Path: path, Voters: math.MaxInt})
	}
	tailored, ok := j.adapter.(systems.Tailored)
	return err == nil && ok && (h.Config == nil || h.Config.Digest != tailored.Tailoring().Digest)
}

// Tailoring tells what became of the user's configuration.
func (j *Job) Tailoring() systems.Tailoring { return j.tailoring }

// configuration is nil if there is nothing to tell.
func (j *Job) configuration() *history.Configuration {
	if c := &j.tailoring.Configuration; len(c.Lines()) > 0 {
		return c
	}
	return nil
}

// redacted returns options whose news and log hold no secret.
func (o Options) redacted(r secret.Redactor) Options {
	if tell := o.Progress; tell != nil {
		o.Progress = func(p Progress) {
			p.News = r.String(p.News)
			tell(p)
		}
	}
	o.Verbose = r.Writer(o.Verbose)
	return o
}
