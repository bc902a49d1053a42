// Package composefile reads a docker-compose.yml as the description of a cluster.
//
// Compose's own library does the reading, so that a file means here what it means
// to Compose. This package decides what becomes of each key. A key is kept, or has
// no bearing on a test, or is named among the limits of the run, or is refused with
// its line. A key that is not known here is refused, so nothing is silently misread.
package composefile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/dotenv"
	"github.com/compose-spec/compose-go/v2/loader"
	"github.com/compose-spec/compose-go/v2/types"
	"github.com/sirupsen/logrus"

	"github.com/sunder-harness/sunder/internal/text"
	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// The library warns through this global logger. What matters here becomes a limit or an error.
func init() { logrus.SetOutput(io.Discard) }

// Folder is the one that holds the file. Names are paths from there.
type Folder interface {
	Read(name string) (content []byte, mode fs.FileMode, err error)
	// List returns the files at or below a name, and none if nothing is there.
	List(name string) ([]string, error)
}

// File is a Compose file whose YAML has been read.
type File struct {
	// Path is for errors.
	Path    string
	Content []byte
	Tree    *Tree
	Folder  Folder
	// Project is the name that Compose gives the project unless the file has one.
	Project string
}

// Project is what a Compose file describes.
type Project struct {
	// Services are in the file's order.
	Services []Service
	// Limits say what the file asks for that a run does not do.
	Limits []string
	// Inherited names the variables that were taken from this process's environment.
	Inherited []string
	// Variables holds those, and all of .env, as NAME=VALUE. Their names tell which are secrets, wherever the file puts the values.
	Variables []string
}

// ErrService is matched by an error that leaving out a service would avoid.
var ErrService = errors.New("a service is refused")

type serviceError struct{ error }

func (e serviceError) Unwrap() []error { return []error{e.error, ErrService} }

type reader struct {
	File
	Project
	dotEnv  map[string]string
	project *types.Project
	// ignored lists the services that have each key which is not applied.
	ignored map[string][]string
	// mounters lists the services that mount each named volume, or write to each folder.
	mounters map[string][]string
	// copied lists the folders that several may write to.
	copied []string
	fixed  []fixedAddress
}

// Read leaves out the named services. An error names the file and the line.
func Read(f File, omit []string) (*Project, error) {
	r := &reader{File: f, ignored: map[string][]string{}, mounters: map[string][]string{}}
	for _, part := range []func() error{r.checkTop, r.readDotEnv, r.load} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	services := r.Tree.Get("services")
	for _, name := range slices.SortedStableFunc(slices.Values(r.project.ServiceNames()), func(a, b string) int {
		return services.Get(a).Line - services.Get(b).Line
	}) {
		if slices.Contains(omit, normal(name)) {
			continue
		}
		if err := r.add(r.project.Services[name], omit); err != nil {
			return nil, serviceError{err}
		}
	}
	if len(r.Services) == 0 {
		return nil, r.errorAt(services, "the file has no service to run")
	}
	if err := r.checkFixedAddresses(); err != nil {
		return nil, err
	}
	r.noteLeftOut(omit)
	for _, source := range r.copied {
		r.Limits = append(r.Limits, fmt.Sprintf("each service that mounts %s has its own copy, and does not see what others write there", source))
	}
	for _, key := range slices.Sorted(maps.Keys(r.ignored)) {
		r.Limits = append(r.Limits, fmt.Sprintf("%q of %s is not applied", key, text.List(r.ignored[key])))
	}
	return &r.Project, nil
}

// noteLeftOut names what Compose may run in this folder, and a run does not.
func (r *reader) noteLeftOut(omit []string) {
	disabled := slices.DeleteFunc(slices.Sorted(maps.Keys(r.project.DisabledServices)), func(name string) bool { return slices.Contains(omit, normal(name)) })
	if len(disabled) > 0 {
		r.Limits = append(r.Limits, `the run left out what has "profiles": `+text.List(disabled))
	}
	base := filepath.Base(r.Path)
	for _, extension := range []string{".yml", ".yaml"} {
		override := strings.TrimSuffix(base, filepath.Ext(base)) + ".override" + extension
		if found, _ := r.Folder.List(override); len(found) > 0 {
			r.Limits = append(r.Limits, override+" is not applied: to have it, run the output of docker compose config")
		}
	}
}

func (r *reader) errorAt(at *Tree, format string, args ...any) error {
	return &yamlfile.Error{File: r.Path, Line: at.Line, Err: fmt.Errorf(format, args...)}
}

func (r *reader) readDotEnv() error {
	content, _, err := r.Folder.Read(".env")
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		r.dotEnv, err = dotenv.UnmarshalBytesWithLookup(content, r.lookUp)
	}
	if err != nil {
		return fmt.Errorf(".env beside %s: %w", r.Path, err)
	}
	for _, name := range slices.Sorted(maps.Keys(r.dotEnv)) {
		r.Variables = append(r.Variables, name+"="+r.dotEnv[name])
	}
	return nil
}

// lookUp finds a variable as Compose does: in the environment, and then in .env. sunder's own are not passed on.
func (r *reader) lookUp(name string) (string, bool) {
	// Files write ${PWD}/conf for ./conf, and count on being run from their own folder.
	if name == "PWD" {
		return ".", true
	}
	value, set := os.LookupEnv(name)
	if !set || strings.HasPrefix(name, "SUNDER_") {
		value, set = r.dotEnv[name]
		return value, set
	}
	if !slices.Contains(r.Inherited, name) {
		r.Inherited, r.Variables = append(r.Inherited, name), append(r.Variables, name+"="+value)
	}
	return value, true
}

var (
	// place finds where the library's error is, in one of its two ways of saying so.
	place = regexp.MustCompile(`(?:services|volumes|configs|secrets|networks)\.[\w.-]*\w|[sS]ervice "?([\w.-]+)`)
	// variable matches one that has no default, and also the escaped dollar sign.
	variable = regexp.MustCompile(`\$\$|\$([A-Za-z_]\w*)|\$\{(\w+)\}`)
)

func (r *reader) load() (err error) {
	details := types.ConfigDetails{ConfigFiles: []types.ConfigFile{{Filename: r.Path, Content: r.Content}}, Environment: types.Mapping{}}
	r.project, err = loader.LoadWithContext(context.Background(), details, func(o *loader.Options) {
		// Other files are read through the Folder, which keeps them for replays.
		o.ResolvePaths, o.SkipResolveEnvironment, o.SkipInclude = false, true, true
		o.Interpolate.LookupValue = r.lookUp
		o.SetProjectName("project", false)
	})
	if err != nil {
		at := r.Tree.Get("services")
		if m := place.FindStringSubmatch(err.Error()); m != nil && m[1] != "" {
			at = at.Get(m[1])
		} else if m != nil {
			at = r.Tree.Get(strings.Split(m[0], ".")...)
		}
		return r.errorAt(at, "%s", strings.TrimPrefix(err.Error(), "validating "+r.Path+": "))
	}
	var unset []string
	r.Tree.Get("services").walk(func(t *Tree) {
		for _, m := range variable.FindAllStringSubmatch(t.Text, -1) {
			name := m[1] + m[2]
			if _, set := r.lookUp(name); name != "" && !set && !slices.Contains(unset, name) {
				unset = append(unset, name)
			}
		}
	})
	if len(unset) > 0 {
		r.Limits = append(r.Limits, "as under Compose, these variables are not set and so are empty: "+strings.Join(unset, ", "))
	}
	return nil
}
