package custom

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
)

// versionMark stands for the version, without its "v", in an image or a URL.
const versionMark = "{version}"

var idForms = map[yamlfile.Word]func([16]byte) string{
	"hex": func(r [16]byte) string { return fmt.Sprintf("%x", r) },
	"uuid": func(r [16]byte) string {
		r[6], r[8] = r[6]&0x0f|0x40, r[8]&0x3f|0x80
		return fmt.Sprintf("%x-%x-%x-%x-%x", r[:4], r[4:6], r[6:8], r[8:10], r[10:])
	},
	// Positive, and within a signed 32-bit integer.
	"number": func(r [16]byte) string { return strconv.Itoa(int(binary.BigEndian.Uint32(r[:])>>2) + 1) },
}

func (d *description) system() systems.System {
	t := d.Timing
	s := systems.System{
		Name: string(d.Name), Doc: "described by " + d.source.File, Version: d.Version,
		Kinds: d.roleNames(), Nodes: map[string]int{}, Ports: d.PeerPorts, OtherUsers: d.project != nil,
		NewID: idForms[d.IDs], Learners: d.Promote != nil, RemovedMayReturn: d.Rules.RemovedMayReturn, ForcesSeveral: d.Recovery.forcesSeveral(),
		// Nothing says how many of a Compose file's services a write needs.
		Fixed: d.Rules.FixedMembers, NeedsMore: d.project != nil && len(d.Views) == 0,
		Pace: systems.Pace{
			TimeLimit: t.TimeLimit.Std(), ShortFault: t.ShortFault.Std(), LongFault: t.LongFault.Std(),
			Operation: t.Operation.Std(), Request: t.Request.Std(), Rate: *t.Rate,
		},
		Save: d.save, Digest: d.digest(),
		Configure: func(c systems.Config) (systems.Adapter, error) {
			consistency, err := d.consistency(c.Own)
			if err := cmp.Or(err, d.checkScale(c.Voters)); err != nil {
				return nil, err
			}
			return &adapter{
				description: d, settings: c.Own, consistency: consistency,
				launches: map[string]systems.Launch{}, names: map[string]string{}, disks: map[slotDisk]bool{},
			}, nil
		},
	}
	for _, p := range d.programs() {
		if strings.Contains(p.Command, "/") && !filepath.IsAbs(p.Command) {
			p.Command = filepath.Join(d.origin, p.Command)
		}
		s.Programs = append(s.Programs, systems.Program{
			Name: p.Name, Command: p.Command, Package: p.Package, Path: p.Path, VersionArgs: p.VersionArgs, Script: true,
			Image: byVersion(p.Image), Archive: byVersion(p.Archive),
		})
	}
	for i := range d.Roles {
		r := &d.Roles[i]
		s.Roles, s.Nodes[string(r.Name)], s.Ports = append(s.Roles, d.describe(r)), r.Count, appendNew(s.Ports, r.PeerPorts...)
		if r.service != nil {
			s.Processes = appendNew(s.Processes, string(r.Name))
		}
		for _, p := range r.Processes {
			s.Processes, s.OtherUsers = appendNew(s.Processes, p.Name), s.OtherUsers || p.User != "" || r.Image != ""
		}
	}
	for _, key := range slices.Sorted(maps.Keys(d.Settings)) {
		written := d.Settings[key]
		s.Settings = append(s.Settings, systems.Setting{Key: string(key), Doc: written.Doc, Choices: written.Choices, Free: written.Default != nil})
	}
	return s
}

func appendNew[T comparable](list []T, more ...T) []T {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(slices.Clip(list), item)
		}
	}
	return list
}

// programs lists the file's own, and then those of the roles. Of two with one name, the first counts.
func (d *description) programs() []program {
	all := slices.Clone(d.Programs)
	for _, r := range d.Roles {
		for _, p := range r.Programs {
			if !slices.ContainsFunc(all, func(other program) bool { return other.Name == p.Name }) {
				all = append(all, p)
			}
		}
	}
	return all
}

func byVersion(source string) func(string) string {
	if source == "" {
		return nil
	}
	return func(version string) string {
		return strings.ReplaceAll(source, versionMark, strings.TrimPrefix(version, "v"))
	}
}

type adapter struct {
	*description
	settings map[string]string
	// consistency is the level that the file promises under these settings.
	consistency string

	mu sync.Mutex
	// launches holds each slot's latest, and names who last started at each address.
	launches map[string]systems.Launch
	names    map[string]string
	// disks are the data directories that have had their first start: in each slot, and with no slot anywhere.
	disks map[slotDisk]bool
	// images holds those of the roles that run in one.
	images map[string]cluster.Image
}

func (a *adapter) Rules() history.Rules {
	t := a.Timing
	rules := history.Rules{
		Deadline: t.Deadline.Std(), Window: t.Window.Std(), Poll: t.Poll.Std(), Patience: t.Patience.Std(),
		Consistency:       a.consistency,
		EvictsUnreachable: a.file.Rules.EvictsUnreachable, LeaderWrites: a.file.Rules.LeaderWrites,
	}
	for _, v := range a.Views {
		// A driver's view has a place for a leader whether or not the system has one.
		hasLeader := v.Leader != nil && !v.byDriver() || v.LeaderBy != nil
		rules.Layers = append(rules.Layers, history.Layer{
			Name: string(v.Layer), Kinds: words(v.Roles), Observers: words(v.Observers), Replicas: v.Replicas, KeepsDead: v.KeepsDead, HasLeader: hasLeader,
		})
	}
	return rules
}

func (a *adapter) NamesLeader() bool {
	return slices.ContainsFunc(a.Views, func(v view) bool { return v.Leader != nil })
}
