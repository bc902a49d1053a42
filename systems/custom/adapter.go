package custom

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"path"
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
	const kind = "server"
	t := d.Timing
	s := systems.System{
		Name: string(d.Name), Doc: "described by " + d.source.File, Version: d.Version,
		Kinds: []string{kind}, Nodes: map[string]int{kind: d.Nodes}, Ports: d.PeerPorts,
		NewID: idForms[d.IDs], Learners: d.Promote != nil, RemovedMayReturn: d.Rules.RemovedMayReturn,
		Fixed: d.Rules.FixedMembers,
		Pace: systems.Pace{
			TimeLimit: t.TimeLimit.Std(), ShortFault: t.ShortFault.Std(), LongFault: t.LongFault.Std(),
			Operation: t.Operation.Std(), Request: t.Request.Std(), Rate: *t.Rate,
		},
		Save: d.save, Digest: d.digest(),
		Configure: func(c systems.Config) (systems.Adapter, error) {
			consistency, err := d.consistency(c.Own)
			if err != nil {
				return nil, err
			}
			return &adapter{
				description: d, settings: c.Own, consistency: consistency,
				launches: map[string]systems.Launch{}, names: map[string]string{}, disks: map[int]bool{},
			}, nil
		},
	}
	for _, p := range d.Programs {
		if strings.Contains(p.Command, "/") && !filepath.IsAbs(p.Command) {
			p.Command = filepath.Join(d.origin, p.Command)
		}
		s.Programs = append(s.Programs, systems.Program{
			Name: p.Name, Command: p.Command, Package: p.Package, Path: p.Path, VersionArgs: p.VersionArgs,
			Image: byVersion(p.Image), Archive: byVersion(p.Archive),
		})
	}
	for _, p := range d.Processes {
		s.Processes = append(s.Processes, p.Name)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Settings)) {
		setting := systems.Setting{Key: string(key), Doc: d.Settings[key].Doc}
		for _, choice := range d.Settings[key].Choices {
			setting.Choices = append(setting.Choices, string(choice))
		}
		s.Settings = append(s.Settings, setting)
	}
	return s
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
	// disks are the data directories that have had their first start.
	disks map[int]bool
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
		rules.Layers = append(rules.Layers, history.Layer{Name: string(v.Layer), KeepsDead: v.KeepsDead, HasLeader: hasLeader})
	}
	return rules
}

func (a *adapter) NamesLeader() bool {
	return slices.ContainsFunc(a.Views, func(v view) bool { return v.Leader != nil })
}

func (a *adapter) valuesOf(l systems.Launch) values {
	v := values{node: nodeOf(l.Self), Set: a.settings, DataDir: l.DataDir, ConfigDir: l.ConfigDir, Founder: l.Founder}
	if len(l.First) > 0 {
		v.First = nodeOf(l.First[0])
	}
	for _, m := range l.Members {
		// A clone stands in for its original.
		if m.Node != l.Self.Node && (m.ID == "" || m.ID != l.Self.ID) {
			v.Peers = append(v.Peers, nodeOf(m))
		}
	}
	v.Members = append(slices.Clone(v.Peers), v.node)
	slices.SortFunc(v.Members, func(a, b node) int { return cmp.Compare(a.Number, b.Number) })
	v.Members, v.Peers = commas(v.Members), commas(v.Peers)
	return v
}

func (a *adapter) Launch(l systems.Launch) (setup systems.Setup, _ error) {
	a.mu.Lock()
	used := a.disks[l.Self.Disk]
	a.disks[l.Self.Disk], a.launches[l.Self.Node], a.names[l.Self.Addr] = true, l, l.Self.Name
	a.mu.Unlock()

	v := a.valuesOf(l)
	if a.MachineID {
		setup.MachineID = l.Self.ID
	}
	for i, f := range a.Files {
		if f.Once && used {
			continue
		}
		rendered, err := f.render(v)
		if err != nil {
			return setup, a.source.ErrorAt(fmt.Sprint("files.", i), err)
		}
		setup.Files = append(setup.Files, rendered)
	}
	for i, p := range a.Processes {
		command, err := commandOf(p.Run, l, v)
		command.Name = p.Name
		if err == nil {
			command.Env, err = renderAll(p.Env, v)
		}
		if err != nil {
			return setup, a.source.ErrorAt(fmt.Sprint("processes.", i), err)
		}
		setup.Processes = append(setup.Processes, command)
		if p.Ready != "" {
			setup.Ready = append(setup.Ready, systems.Ready{Process: p.Name, Text: p.Ready})
		}
	}
	return setup, nil
}

func (f nodeFile) render(v values) (systems.File, error) {
	where, err := f.Path.render(v)
	if !path.IsAbs(where) {
		where = path.Join(v.ConfigDir, where)
	}
	if err != nil || f.From != "" {
		return systems.File{Path: where, Data: f.content}, err
	}
	content, err := f.Text.render(v)
	return systems.File{Path: where, Data: []byte(content)}, err
}

func commandOf(run []text, l systems.Launch, v values) (cluster.Process, error) {
	args, err := renderAll(run[1:], v)
	return cluster.Process{Name: run[0].source, Path: l.Program(run[0].source), Args: args}, err
}

func (a *adapter) launchOf(slot string) systems.Launch {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.launches[slot]
}

func (a *adapter) nameAt(address string) string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.names[address]
}
