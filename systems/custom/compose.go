package custom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/reserved"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/custom/internal/composefile"
)

// extension is the key under which a Compose file has the keys of a system file.
const extension = "x-sunder"

// servicesGroup holds the services of a file that does not say which of them form the cluster.
const servicesGroup = "services"

// readTree reads a Compose file's YAML. If the file has the extension, that goes into block.
func readTree(path string, content []byte, block *file, readers ...yamlfile.Reader) (*composefile.Tree, yamlfile.Source, error) {
	top := &composefile.Tree{}
	source, err := yamlfile.Read(path, bytes.NewReader(content), top, append(readers, yamlfile.ReaderOf(func(n yamlfile.Node, t *composefile.Tree) error {
		return t.Fill(n, func(p yamlfile.Pair) (bool, error) {
			if t != top || p.Key != extension || block == nil {
				return false, nil
			}
			return true, p.Value.Decode(block)
		})
	}))...)
	return top, source, err
}

// IsCompose reports whether a file is a Compose file, by keys that no file of sunder's has.
func IsCompose(keys []string) bool {
	return slices.Contains(keys, "services") || slices.Contains(keys, extension)
}

// readCompose reads the extension, and then makes a role of each service.
func (d *description) readCompose(path string, content []byte, readers ...yamlfile.Reader) error {
	tree, source, err := readTree(path, content, &d.file, readers...)
	d.source = source.Within(extension)
	if err := cmp.Or(d.source.CheckFormat("system", d.Format, format), err); err != nil {
		return err
	}
	for _, key := range []string{"programs", "processes", "files", "nodes", "version"} {
		if d.source.Lines[key] != 0 {
			return d.errorAt(key, "the services decide that, so %q has no place in %s", key, extension)
		}
	}
	// A file may add the extension to one other, which then stays as it is.
	if include := tree.Get("include"); !tree.Has("services") && tree.Has("include") && len(include.Children) == 1 && include.Children[0].Text != "" {
		name := filepath.Clean(include.Children[0].Text)
		content, err = d.keep(name)
		if err == nil && filepath.Dir(name) != "." {
			err = errors.New("the included file must be in the folder of this one")
		}
		if err != nil {
			return &yamlfile.Error{File: path, Line: include.Line, Err: err}
		}
		path = filepath.Join(filepath.Dir(path), name)
		tree, _, err = readTree(path, content, nil)
		if err != nil {
			return err
		}
	}
	if name := tree.Get("name").Text; tree.Has("name") && !notInName.MatchString(name) {
		d.Name = cmp.Or(d.Name, yamlfile.Word(name))
	}
	var omit []string
	for _, name := range d.Omit {
		if !tree.Get("services").Has(string(name)) {
			return d.errorAt("omit", "there is no service %q", name)
		}
		omit = append(omit, strings.ReplaceAll(string(name), "_", "-"))
	}
	d.servicesFile = path
	d.project, err = composefile.Read(composefile.File{Path: path, Content: content, Tree: tree, Folder: mounted{d}, Project: filepath.Base(d.origin)}, omit)
	if err != nil {
		return err
	}
	return d.takeServices()
}

// roleName is how steps name a service. A word that is a target already, such as "leader", gets a suffix.
func roleName(service string) yamlfile.Word {
	name := strings.ToLower(service)
	if reserved.Target(name) {
		name += "-service"
	}
	return yamlfile.Word(name)
}

// Bounds on what is taken from health checks, whose limits are often far more than generous.
const (
	leastDeadline, mostDeadline = time.Minute, 5 * time.Minute
	mostRequest                 = 10 * time.Second
)

// takeServices makes the roles. Those that the extension lists add to a service.
func (d *description) takeServices() error {
	additions := d.Roles
	d.Roles = nil
	deadline, request := leastDeadline, 3*time.Second
	for i := range d.project.Services {
		s := &d.project.Services[i]
		d.Roles = append(d.Roles, role{Name: roleName(s.Name), Count: s.Replicas, service: s})
		deadline, request = max(deadline, min(s.Startup, mostDeadline)), max(request, min(s.CheckTimeout, mostRequest))
	}
	for i, added := range additions {
		at := roleAt(i)
		r := d.role(added.Name)
		if r == nil {
			return d.source.ErrorAt(at, nearest.Unknown("service", string(added.Name), d.roleNames()))
		}
		if added.Count != 0 || added.Image != "" || len(added.Programs)+len(added.Files)+len(added.Processes)+len(added.After)+len(added.Volumes) > 0 {
			return d.errorAt(at, `beside its "name", a service takes only "group", "clients", "serve" and "peer-ports" here`)
		}
		added.Count, added.service, added.at = r.Count, r.service, at
		*r = added
	}
	// The services that the first view lists are the cluster, and take its clients.
	var cluster []yamlfile.Word
	if len(d.Views) > 0 {
		cluster = d.Views[0].Roles
	}
	for i := range d.Roles {
		r := &d.Roles[i]
		r.Clients = cmp.Or(r.Clients, new(len(cluster) == 0 || slices.Contains(cluster, r.Name)))
		if r.Group == "" && (len(cluster) == 0 || slices.Contains(cluster, r.Name)) {
			r.Group = servicesGroup
		}
	}
	// The first role's group is the main one.
	if first := slices.IndexFunc(d.Roles, func(r role) bool { return r.Group == servicesGroup }); first > 0 {
		main := d.Roles[first]
		d.Roles = slices.Insert(slices.Delete(d.Roles, first, first+1), 0, main)
	}
	t := &d.Timing
	t.Deadline, t.Request = cmp.Or(t.Deadline, yamlfile.Duration(deadline)), cmp.Or(t.Request, yamlfile.Duration(request))
	// A health check starts a process, and often a shell.
	t.Poll = cmp.Or(t.Poll, yamlfile.Duration(time.Second))
	d.Rules.FixedMembers = d.Rules.FixedMembers || d.Join == nil && d.Remove == nil
	return nil
}

// checkScale refuses a larger cluster than a Compose file has, such as a campaign would try. A service's
// command and variables name one member, so a second node of it would be a twin that the system is blamed for.
func (d *description) checkScale(voters int) error {
	var written int
	for _, r := range d.Roles {
		if r.Group == d.Roles[0].Group {
			written += r.Count
		}
	}
	if d.project == nil || voters <= written {
		return nil
	}
	return fmt.Errorf(`the cluster of %s has %d nodes, not %d: for more, add a service or set "scale" there`, d.servicesFile, written, voters)
}

// errorAtService is for a mistake that shows only once the service's image is known.
func (d *description) errorAtService(s *composefile.Service, err error) error {
	return &yamlfile.Error{File: d.servicesFile, Line: s.Line, Err: err}
}
