package custom

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems/servers"
)

var (
	errNotText = errors.New(`expected text: put quotes around a value that begins with "{" or holds ": "`)
	notInName  = regexp.MustCompile(`[^\pL\pN._-]+`)
	userName   = regexp.MustCompile(`^[\w.-]+(:[\w.-]+)?$`)
	fileName   = regexp.MustCompile(`^\w[\w.+-]*$`)
)

func (d *description) check() error {
	for _, part := range []func() error{d.checkSettings, d.checkBasics, d.checkRoles, d.checkPrograms, d.checkProcesses, d.checkFiles, d.checkDriver, d.checkViews, d.checkRequests, d.checkRecovery} {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func (d *description) checkSettings() error {
	for key, s := range d.Settings {
		switch at := "settings." + string(key); {
		case s.Default != nil && len(s.Choices) > 0:
			return d.errorAt(at, `a setting has either "choices" or a "default"`)
		case s.Default != nil:
			s.Choices = []string{*s.Default}
		case len(s.Choices) == 0:
			return d.errorAt(at, `the setting has no choices: list its values, the default first, or give a "default" to allow any`)
		case len(s.Choices) == 1:
			// A bare value may list several, as on the command line.
			s.Choices = strings.FieldsFunc(s.Choices[0], func(r rune) bool { return r == ',' })
			for i := range s.Choices {
				s.Choices[i] = strings.TrimSpace(s.Choices[i])
			}
			s.Choices = append(s.Choices, "")[:max(1, len(s.Choices))]
		}
		d.Settings[key] = s
	}
	return nil
}

func (d *description) checkBasics() (err error) {
	if d.Version != "" {
		d.Version, err = servers.Normalize(d.Version)
		if err != nil {
			return d.source.ErrorAt("version", err)
		}
	}
	switch {
	case d.Name == "" || notInName.MatchString(string(d.Name)):
		return d.errorAt("name", `the system needs a "name" of letters, digits and dashes`)
	case *d.Timing.Rate < 0:
		return d.errorAt("timing.rate", "the rate cannot be negative")
	case d.Timing.LongFault < d.Timing.ShortFault:
		return d.errorAt("timing.long-fault", `"long-fault" is shorter than "short-fault"`)
	case d.Timing.Window < 2*d.Timing.Poll:
		return d.errorAt("timing", `"window" must be at least twice "poll", to hold any views`)
	case d.IDs != "" && idForms[d.IDs] == nil:
		return d.source.ErrorAt("ids", nearest.Unknown("form of ID", string(d.IDs), []string{"hex", "uuid", "number"}))
	case d.IDs != "" && d.Identify != nil:
		return d.errorAt("identify", `either sunder chooses IDs ("ids") or the system does ("identify"), not both`)
	case d.MachineID && d.IDs != "hex":
		return d.errorAt("machine-id", `a machine ID needs "ids: hex"`)
	case d.Rules.FixedMembers && d.Join != nil:
		return d.errorAt("join", `a system with "fixed-members" has no "join"`)
	case d.Rules.FixedMembers && d.Remove != nil:
		return d.errorAt("remove", `a system with "fixed-members" has no "remove", since no member could take the place of one that is out`)
	case d.Prune != nil && d.Remove == nil:
		return d.errorAt("prune", `"prune" needs "remove"`)
	case d.Register != nil && (d.Register.Read == nil || d.Register.Write == nil):
		return d.errorAt("register", `a register needs "read" and "write"`)
	case d.Register != nil && d.Register.CAS != nil && d.Register.CAS.Found != nil && d.Register.CAS.Swapped == nil:
		return d.errorAt("register.cas.found", `"found" needs "swapped"`)
	case d.Set != nil && (d.Set.Add == nil || d.Set.Read == nil):
		return d.errorAt("set", `a set needs "add" and "read"`)
	case d.Append != nil && (d.Append.Txn == nil || !d.Append.Txn.byDriver()):
		return d.errorAt("append", `transactions go through the driver: write "append: {txn: driver}"`)
	case d.Append != nil && d.Append.Txn.Accept.re != nil:
		return d.errorAt("append.txn.accept", `a transaction cannot "accept" an error, since its reads would have no answer`)
	}
	return nil
}

func namesOf(programs []program) (names []string) {
	for _, p := range programs {
		names = append(names, p.Name)
	}
	return names
}

func (d *description) checkPrograms() error {
	if err := d.checkProgramList("programs", d.Programs, true); err != nil {
		return err
	}
	for i := range d.Roles {
		r := &d.Roles[i]
		if !r.hasImage() && len(d.Programs)+len(r.Programs) == 0 {
			return d.errorAt(r.place("programs"), `the system has no programs: add a line such as "programs: [redis-server]"`)
		}
		if strings.Contains(r.Image, versionMark) && d.Version == "" {
			return d.errorAt(r.place("image"), `the image takes a "version" at the top of the file`)
		}
		if err := d.checkProgramList(r.place("programs"), r.Programs, false); err != nil {
			return err
		}
	}
	return nil
}

func (r *role) hasImage() bool { return r.Image != "" || r.service != nil }

func (d *description) checkProgramList(list string, programs []program, mayNameImage bool) error {
	for i, p := range programs {
		switch at := fmt.Sprint(list, ".", i); {
		case !fileName.MatchString(p.Name):
			return d.errorAt(at, "%q is not a program's name: write it like {name: server, command: ./bin/server}", p.Name)
		case slices.Index(namesOf(programs), p.Name) < i:
			return d.errorAt(at, "the program %q is given twice", p.Name)
		case d.Version == "" && (p.Package != "" || strings.Contains(p.Archive+p.Image, versionMark)):
			return d.errorAt(at, `getting %s takes a "version" at the top of the file`, p.Name)
		case p.Image != "" && (i > 0 || !mayNameImage):
			return d.errorAt(at+".image", "a node has one image, which the first program or its role names")
		}
	}
	return nil
}

// checkCommand accepts any program on a role that runs only in its image.
func (d *description) checkCommand(at string, run []text, r *role) error {
	if len(run) == 0 {
		return d.errorAt(at, `there is nothing to "run"`)
	}
	if words := strings.Fields(run[0].source); len(words) > 1 {
		return d.errorAt(at+".run", "no shell splits a command: write it as a list, like [%s, ...]", words[0])
	}
	if r.hasImage() && len(r.Programs) == 0 {
		return nil
	}
	if err := nearest.Check("program", run[0].source, namesOf(d.programs())...); err != nil {
		return d.source.ErrorAt(at+".run", err)
	}
	return nil
}

func (d *description) checkProcesses() error {
	for i := range d.Roles {
		r := &d.Roles[i]
		if len(r.Processes) == 0 && r.service == nil {
			return d.errorAt(r.place("processes"), `the system has no processes: say what a node runs, like "processes: [{run: [%s]}]"`,
				append(namesOf(slices.Concat(r.Programs, d.Programs)), soleRole)[0])
		}
		for i := range r.Processes {
			if err := d.checkProcess(r, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *description) checkProcess(r *role, i int) error {
	p, at := &r.Processes[i], r.place(fmt.Sprint("processes.", i))
	if err := d.checkCommand(at, p.Run, r); err != nil {
		return err
	}
	p.Name = cmp.Or(p.Name, path.Base(p.Run[0].source))
	switch {
	case !fileName.MatchString(p.Name):
		return d.errorAt(at+".name", "a process's name is letters, digits and dashes, and %q is not", p.Name)
	case slices.ContainsFunc(r.Processes[:i], func(other process) bool { return other.Name == p.Name }):
		return d.errorAt(at, `two processes are called %q: give one another "name"`, p.Name)
	case p.User != "" && !userName.MatchString(p.User):
		return d.errorAt(at+".user", "%q is not a user: write a name or a number, perhaps with a group, like postgres or 999:999", p.User)
	}
	return d.checkEnv(at, p.Env)
}

func (d *description) checkEnv(at string, env []text) error {
	if slices.ContainsFunc(env, func(t text) bool { return !strings.Contains(t.source, "=") }) {
		return d.errorAt(at+".env", "a variable is written KEY=VALUE")
	}
	return nil
}

func (d *description) checkFiles() error {
	err := d.checkFileList("files", d.Files)
	for i := 0; err == nil && i < len(d.Roles); i++ {
		err = d.checkFileList(d.Roles[i].place("files"), d.Roles[i].Files)
	}
	return err
}

func (d *description) checkFileList(list string, files []nodeFile) (err error) {
	for i := range files {
		f := &files[i]
		f.at = fmt.Sprint(list, ".", i)
		switch {
		case !f.Path.given():
			return d.errorAt(f.at, `the file has no "path"`)
		case f.Once && !strings.Contains(f.Path.source, ".DataDir"):
			return d.errorAt(f.at+".once", `a file that is written "once" belongs with the data: begin its path with {{.DataDir}}`)
		case f.From != "" && f.Text.given():
			return d.errorAt(f.at, `a file has either "text" or "from"`)
		case f.From != "":
			f.content, err = d.keep(f.From)
			if err != nil {
				return d.source.ErrorAt(f.at+".from", err)
			}
		}
	}
	return nil
}

func (d *description) checkDriver() error {
	switch {
	case d.Driver == nil:
		return nil
	case len(d.Driver.Run) == 0:
		return d.errorAt("driver", `the driver has nothing to "run"`)
	case len(d.Driver.Ports) == 0 || slices.Contains(d.Driver.Ports, 0):
		return d.errorAt("driver.ports", `list the "ports" that the driver connects to, since it can reach no other`)
	}
	for _, arg := range d.Driver.Run {
		// Most arguments are not files, and a large program stays where it is.
		if filepath.IsLocal(arg) {
			_, _ = d.keep(arg)
		}
	}
	d.Driver.program = d.Driver.Run[0]
	if d.Driver.own() && !d.keeps(d.Driver.program) {
		d.Driver.Run[0] = filepath.Join(d.origin, d.Driver.program)
	}
	for _, name := range d.Driver.Files {
		if _, err := d.keep(name); err != nil {
			return d.source.ErrorAt("driver.files", err)
		}
	}
	return d.checkEnv("driver", d.Driver.Env)
}

// own reports whether the driver's program is named from the file's folder, and so is not the machine's.
func (f *driverFile) own() bool {
	return strings.Contains(f.program, "/") && !filepath.IsAbs(f.program)
}

func (d *description) checkViews() error {
	if len(d.Views) == 0 && d.project == nil {
		return d.errorAt("views", `the system has no "views": say how to ask a node who the members are`)
	}
	for i, v := range d.Views {
		at := fmt.Sprint("views.", i)
		if err := cmp.Or(d.checkRoleNames(at+".roles", v.Roles), d.checkRoleNames(at+".observers", v.Observers)); err != nil {
			return err
		}
		switch {
		case v.Replicas < 0:
			return d.errorAt(at+".replicas", "a group has at least 1 member")
		case slices.ContainsFunc(d.Views[:i], func(other view) bool { return other.Layer == v.Layer }):
			return d.errorAt(at, `two views are of the layer %q: give one another "layer"`, v.Layer)
		case v.Members == nil:
			return d.errorAt(at, `the view does not say where its "members" are`)
		case v.ID == nil && v.Name == nil && v.Address == nil:
			return d.errorAt(at, `the view needs a member's "id", "name" or "address"`)
		case v.ID != nil && !v.byDriver() && !d.HasIDs():
			return d.errorAt(at+".id", "%w", errNoIDs)
		}
	}
	return nil
}

var errNoIDs = errors.New(`members have IDs, and no node knows its own: add "identify", or "ids" to have sunder choose them`)

// HasIDs reports whether members are known by more than their names and addresses.
func (d *description) HasIDs() bool { return d.IDs != "" || d.Identify != nil }

func (d *description) checkRequests() error {
	if d.Setup != nil && d.Setup.Role != "" {
		if err := d.checkRoleNames("setup.role", []yamlfile.Word{d.Setup.Role}); err != nil {
			return err
		}
	}
	clients, others := d.requests()
	for _, r := range slices.Concat(others, clients) {
		switch overHTTP := r.Ask.given() && !r.byDriver(); {
		case r.Ask.given() == (len(r.Run) > 0):
			return d.errorAt(r.at, `a request has either "ask" or "run"`)
		case !overHTTP && (r.Body.given() || len(r.Headers) > 0):
			return d.errorAt(r.at, `only an HTTP request has "body" and "headers"`)
		case overHTTP && !requestLine.MatchString(strings.TrimSpace(r.Ask.source)):
			return d.errorAt(r.at+".ask", `%q is not a request: write "driver", or a method, port and path like "GET :8080/status"`, r.Ask.source)
		case r.byDriver() && d.Driver == nil:
			return d.errorAt(r.at, `the request goes to the driver, and the file has no "driver"`)
		case len(r.Run) > 0 && slices.Contains(clients, r):
			return d.errorAt(r.at+".run", "a command on the node would escape the faults that clients meet: use HTTP or a driver")
		case len(r.Run) > 0:
			if err := d.checkCommand(r.at, r.Run, d.askedOf(r)); err != nil {
				return err
			}
		}
	}
	return nil
}

// askedOf returns a role whose nodes get a request.
func (d *description) askedOf(r *request) *role {
	for i := range d.Roles {
		if d.Roles[i].Serve == r {
			return &d.Roles[i]
		}
	}
	for i := range d.Views {
		if v := &d.Views[i]; len(v.Observers) > 0 && (&v.request == r || v.LeaderBy == r) {
			return d.role(v.Observers[0])
		}
	}
	if d.Setup != nil && &d.Setup.request == r {
		return d.roleOf(string(d.Setup.Role))
	}
	return &d.Roles[0]
}
