package harness

import (
	"maps"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/systems"
)

// configure hands the adapter its own settings, with their defaults, and the rest.
func (j *Job) configure() (err error) {
	sc := j.Scenario
	config := systems.Config{Own: map[string]string{}}
	var own []string
	for _, s := range j.system.Settings {
		own, config.Own[s.Key] = append(own, s.Key), s.Choices[0]
	}
	for _, key := range slices.Sorted(maps.Keys(sc.Set)) {
		switch i := slices.Index(own, strings.ToLower(key)); {
		case i >= 0:
			config.Own[own[i]] = strings.ToLower(sc.Set[key])
			err = nearest.Check("value of "+own[i], config.Own[own[i]], j.system.Settings[i].Choices...)
		// A slip in one of the adapter's own keys must not reach the server as its key.
		case j.system.PassThrough == "" || nearest.Close(key, own):
			err = nearest.Unknown("setting", key, own)
		default:
			config.Extra = append(config.Extra, systems.KeyValue{Key: key, Value: sc.Set[key]})
		}
		if err != nil {
			return sc.ErrorAt("set."+key, err)
		}
	}
	if j.adapter, err = j.system.Configure(config); err != nil {
		return sc.ErrorAt("set", err)
	}
	return nil
}
