package custom

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/servers"
)

// interpreter matches executables that do not work without files that lie elsewhere.
var interpreter = regexp.MustCompile(`^(python|pypy|ruby|perl|php|node|java|dotnet)[\d.]*$`)

// Portable is a system file on its way to a controller in a container, whose
// nodes already have their programs.
type Portable struct {
	// DriverImage is what the container must be built on, if anything.
	DriverImage string
	// DriverProgram is an executable on this machine that it must be given, if any.
	DriverProgram string

	d *description
}

// Pack reads a system file for export. A driverImage outranks the file's.
func Pack(path, driverImage string) (*Portable, error) {
	d, err := load(path)
	if err != nil {
		return nil, err
	}
	p := &Portable{d: d}
	if d.Driver == nil {
		return p, nil
	}
	p.DriverImage = cmp.Or(driverImage, d.Driver.Image)
	if err := p.packDriver(); err != nil {
		return nil, d.source.ErrorAt("driver.run", err)
	}
	return p, nil
}

func (p *Portable) packDriver() error {
	const mend = `name an image that has it, as the driver's "image" or with --driver-image`
	d, program := p.d, p.d.Driver.program
	for _, arg := range d.Driver.Run[1:] {
		if info, err := os.Stat(filepath.Join(d.origin, arg)); err == nil && info.Mode().IsRegular() && !filepath.IsAbs(arg) && !d.keeps(arg) {
			return fmt.Errorf("an export would lack %s, as it takes only files of up to %d MiB within this file's folder: move it there, or into the driver's image", arg, largestKept>>20)
		}
	}
	switch script := bytes.HasPrefix(d.kept[filepath.Clean(program)].content, []byte("#!")); {
	case !d.Driver.own() && p.DriverImage == "":
		return fmt.Errorf("an export cannot take %s from this machine: %s. A compiled driver needs none, if it is named from this file's folder, like ./driver", program, mend)
	case script && p.DriverImage == "":
		return fmt.Errorf("an export of the script %s needs its interpreter: %s", program, mend)
	case !d.Driver.own() || script:
		return nil
	case interpreter.MatchString(filepath.Base(program)):
		return fmt.Errorf("%s does not work away from this machine: write %s, and %s", program, filepath.Base(program), mend)
	}
	source := d.Driver.Run[0]
	if !filepath.IsAbs(source) {
		source = filepath.Join(d.dir, source)
	}
	binary, err := servers.File(source)
	p.DriverProgram = binary.Path
	return err
}

// Check returns an error if the nodes of an export could not run. The image is the one that they are given, if any.
func (p *Portable) Check(image string) error { return p.d.checkExportable(image != "") }

// Save copies the system into a new folder, and returns the name of its file
// there. The copy says nothing of this machine.
func (p *Portable) Save(dir string) (string, error) {
	name, err := p.d.save(dir)
	if err != nil {
		return "", err
	}
	return name, os.Remove(filepath.Join(dir, originFile))
}

// Unpack is Load for what Save wrote. driverProgram is where the container has
// the DriverProgram, if there was one. The driver is not confined, so the
// container must have no network but the nodes'.
func Unpack(path, driverProgram string) (systems.System, error) {
	d, err := load(path)
	if err != nil {
		return systems.System{}, err
	}
	d.exported = true
	switch {
	case d.Driver == nil:
	case driverProgram != "":
		d.Driver.Run[0] = driverProgram
	case d.Driver.own() && d.keeps(d.Driver.program):
		// A zip file or an upload may have lost the script's mode.
		d.Driver.Run[0] = filepath.Join(d.dir, d.Driver.program)
		if err := os.Chmod(d.Driver.Run[0], 0o755); err != nil && !errors.Is(err, os.ErrPermission) {
			return systems.System{}, err
		}
	}
	return d.system(), nil
}
