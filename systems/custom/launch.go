package custom

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/sunder-harness/sunder/cluster"
	"github.com/sunder-harness/sunder/internal/nearest"
	prose "github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/internal/settings"
)

// valuesOf returns what templates see on a node. Its members are those of its own group.
func (a *adapter) valuesOf(l systems.Launch) values {
	v := values{node: nodeOf(l.Self), Set: a.settings, DataDir: l.DataDir, ConfigDir: l.ConfigDir, Founder: l.Founder, Forced: l.Forced, Roles: map[string][]node{}}
	for _, s := range l.Set {
		v.Set = yamlfile.Settings(v.Set).With(yamlfile.Settings{s.Key: s.Value})
	}
	own := a.roleOf(l.Self.Kind)
	isPeer := func(kind string) bool {
		other := a.roleOf(kind)
		return other == own || own.Group != "" && other.Group == own.Group
	}
	for _, first := range slices.Backward(l.First) {
		if isPeer(first.Kind) {
			v.First = nodeOf(first)
		}
	}
	all := []node{v.node}
	for _, m := range l.Members {
		// A clone stands in for its original.
		if m.Node != l.Self.Node && (m.ID == "" || m.ID != l.Self.ID) {
			all = append(all, nodeOf(m))
		}
	}
	slices.SortFunc(all, func(a, b node) int { return cmp.Compare(a.Number, b.Number) })
	only := func(test func(node) bool) []node {
		return commas(slices.DeleteFunc(slices.Clone(all), func(n node) bool { return !test(n) }))
	}
	v.Members = only(func(n node) bool { return isPeer(n.Role) })
	v.Peers = only(func(n node) bool { return isPeer(n.Role) && n != v.node })
	for _, name := range a.roleNames() {
		v.Roles[name] = only(func(n node) bool { return n.Role == name })
	}
	return v
}

// CheckSetting implements systems.Adjustable.
func (a *adapter) CheckSetting(s systems.KeyValue) error {
	written, known := a.Settings[yamlfile.Word(s.Key)]
	switch {
	case !known:
		return nearest.Unknown("setting", s.Key, slices.Sorted(maps.Keys(a.settings)))
	case written.Default == nil:
		return nearest.Check("value of "+s.Key, s.Value, written.Choices...)
	}
	return settings.CheckForOneStart(s.Key, s.Value)
}

// UseImages implements systems.Containerized.
func (a *adapter) UseImages(byKind map[string]cluster.Image) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.images = byKind
	for _, r := range a.Roles {
		if r.service == nil {
			continue
		}
		if _, err := r.service.Server(byKind[string(r.Name)]); err != nil {
			return a.errorAtService(r.service, err)
		}
	}
	return nil
}

func (a *adapter) imageOf(r *role) (_ cluster.Image, ok bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	image, ok := a.images[string(r.Name)]
	return image, ok
}

// isUnchecked reports whether nothing can be asked of a role's nodes.
func (a *adapter) isUnchecked(r *role) bool {
	if r.service == nil || a.serveOf(r) != nil {
		return false
	}
	image, _ := a.imageOf(r)
	_, checked := r.service.Check(image)
	return !checked
}

// Limits implements systems.Limited.
func (a *adapter) Limits() []string {
	if a.project == nil {
		return nil
	}
	var unchecked []string
	for i := range a.Roles {
		if a.isUnchecked(&a.Roles[i]) {
			unchecked = append(unchecked, string(a.Roles[i].Name))
		}
	}
	if len(unchecked) == 0 {
		return a.project.Limits
	}
	return append([]string{"with no health check, " + prose.List(unchecked) + " counted as serving whenever it ran"}, a.project.Limits...)
}

// slotDisk is a data directory on one node. A clone has its donor's.
type slotDisk struct {
	slot string
	disk int
}

func (a *adapter) Launch(l systems.Launch) (setup systems.Setup, _ error) {
	r, here := a.roleOf(l.Self.Kind), slotDisk{l.Self.Node, l.Self.Disk}
	a.mu.Lock()
	used, usedHere := a.disks[slotDisk{disk: here.disk}], a.disks[here]
	a.disks[slotDisk{disk: here.disk}], a.disks[here] = true, true
	a.launches[l.Self.Node], a.names[l.Self.Addr] = l, l.Self.Name
	a.mu.Unlock()
	if err := a.checkSlot(l, r); err != nil {
		return setup, err
	}
	if a.MachineID {
		setup.MachineID = l.Self.ID
	}
	if r.service != nil {
		image, _ := a.imageOf(r)
		server, err := r.service.Server(image)
		// What a server changes in a mounted file lasts, as it would under Compose.
		for _, f := range r.service.Files {
			if !usedHere && (!used || !f.InVolume) {
				setup.Files = append(setup.Files, f.For(server.User))
			}
		}
		server.Name = string(r.Name)
		setup.Processes, setup.Unchecked = []cluster.Process{server}, a.isUnchecked(r)
		return setup, err
	}

	v := a.valuesOf(l)
	for _, f := range a.filesOf(r) {
		if f.Once && used {
			continue
		}
		rendered, err := f.render(v)
		if err != nil {
			return setup, a.source.ErrorAt(f.at, err)
		}
		setup.Files = append(setup.Files, rendered)
	}
	for i, p := range r.Processes {
		command, err := a.commandOf(p.Run, l, v)
		command.Name, command.User = p.Name, p.User
		if err == nil {
			command.Env, err = renderAll(p.Env, v)
		}
		if err != nil {
			return setup, a.source.ErrorAt(r.place(fmt.Sprint("processes.", i)), err)
		}
		setup.Processes = append(setup.Processes, command)
		if p.Ready != "" {
			setup.Ready = append(setup.Ready, systems.Ready{Process: p.Name, Text: p.Ready})
		}
	}
	return setup, nil
}

// checkSlot refuses a node in a slot that was made in another role's image. A spare is made for the first role.
func (a *adapter) checkSlot(l systems.Launch, r *role) error {
	madeFor := &a.Roles[0]
	for _, first := range l.First {
		if first.Node == l.Self.Node {
			madeFor = a.roleOf(first.Kind)
		}
	}
	has, _ := a.imageOf(madeFor)
	if needs, _ := a.imageOf(r); needs.ID != has.ID {
		return fmt.Errorf("it was made in the image of %s, and cannot become a node of %s", madeFor.Name, r.Name)
	}
	return nil
}

func (d *description) filesOf(r *role) []nodeFile { return slices.Concat(d.Files, r.Files) }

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

// commandOf finds the program among the system's, or in a role's image on its PATH.
func (a *adapter) commandOf(run []text, l systems.Launch, v values) (cluster.Process, error) {
	args, err := renderAll(run[1:], v)
	command := cluster.Process{Name: run[0].source, Path: run[0].source, Args: args}
	if _, inImage := a.imageOf(a.roleOf(l.Self.Kind)); !inImage {
		command.Path = l.Program(command.Path)
	}
	return command, err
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
