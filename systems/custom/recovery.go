package custom

import (
	"cmp"
	"context"

	"github.com/sunder-harness/sunder/internal/nearest"
	"github.com/sunder-harness/sunder/internal/yamlfile"
	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/systems/custom/internal/driver"
)

// recovery is the part of a file that the steps backup, restore and recover use.
type recovery struct {
	Read    *query   `yaml:"read" doc:"Reads the register .Key from the node's own copy, with or without a quorum."`
	Backup  *request `yaml:"backup" doc:"Takes a backup. Over HTTP that is the answer; a command writes it to .Backup."`
	Restore *request `yaml:"restore" doc:"Restores a backup into a cluster that serves. Over HTTP it is the body; a command finds it at .Backup."`
	Unpack  *request `yaml:"unpack" doc:"A command that makes the .DataDir of a stopped node from .Backup, for a new cluster of .Members."`
	Force   *force   `yaml:"force" doc:"How survivors go on without a quorum. They are started with .Forced until they serve."`
}

type force struct {
	Survivors yamlfile.Word `yaml:"survivors" short:"true" enum:"one,all" doc:"How many survivors the new cluster begins with. The default is one."`
	Prepare   *request      `yaml:"prepare" doc:"A command to run on each survivor while it is stopped."`
	Files     []nodeFile    `yaml:"files" doc:"Files to write on each survivor, once. .Members are the survivors."`
}

func (r *recovery) forcesSeveral() bool { return r.Force != nil && r.Force.Survivors == "all" }

func (d *description) checkRecovery() error {
	r := d.Recovery
	restores := r.Restore != nil || r.Unpack != nil
	switch {
	case r == (recovery{}):
		return nil
	case d.Register == nil:
		return d.errorAt("recovery", `a recovery is checked by keys that sunder writes, so the file needs a "register"`)
	case (r.Backup != nil) != restores:
		return d.errorAt("recovery", `"backup" and a way back, "restore" or "unpack", go together`)
	case r.Force != nil && r.Read == nil:
		return d.errorAt("recovery.force", `"force" needs "read", which shows how much a survivor has`)
	case r.Restore != nil && r.Restore.Body.given():
		return d.errorAt("recovery.restore.body", "the body of this request is the backup")
	}
	for _, carrier := range []*request{r.Backup, r.Restore} {
		if carrier != nil && carrier.byDriver() {
			return d.errorAt(carrier.at, "a backup does not go through the driver: use HTTP or a command")
		}
	}
	f := cmp.Or(r.Force, &force{})
	for _, offline := range []*request{r.Unpack, f.Prepare} {
		if offline != nil && len(offline.Run) == 0 {
			return d.errorAt(offline.at, `the node is stopped for this request, so it must be a command: use "run"`)
		}
	}
	if err := nearest.Check("choice", string(cmp.Or(f.Survivors, "one")), "one", "all"); err != nil {
		return d.source.ErrorAt("recovery.force", err)
	}
	return d.checkFileList("recovery.force.files", f.Files)
}

func (c *conn) ReadLocal(ctx context.Context, key string) (string, error) {
	return c.value(ctx, c.Recovery.Read, driver.Request{F: "read-local", Key: key})
}

func (c *conn) TakeBackup(ctx context.Context, file string) ([]byte, error) {
	r, l := c.Recovery.Backup, c.launchOf(c.endpoint.Node.Node)
	a, err := c.askAs(ctx, r, driver.Request{}, l, systems.Backup{File: file})
	if err != nil || len(r.Run) > 0 {
		return nil, err
	}
	return []byte(a.text), nil
}

func (c *conn) Restore(ctx context.Context, b systems.Backup) error {
	_, err := c.askAs(ctx, c.Recovery.Restore, driver.Request{}, c.launchOf(c.endpoint.Node.Node), b)
	return err
}

func (c *conn) Unpack(ctx context.Context, l systems.Launch, b systems.Backup) error {
	_, err := c.askAs(ctx, c.Recovery.Unpack, driver.Request{}, l, b)
	return err
}

func (c *conn) Force(ctx context.Context, l systems.Launch) (files []systems.File, _ error) {
	f := c.Recovery.Force
	if f.Prepare != nil {
		if _, err := c.askAs(ctx, f.Prepare, driver.Request{}, l, systems.Backup{}); err != nil {
			return nil, err
		}
	}
	for _, file := range f.Files {
		rendered, err := file.render(c.valuesOf(l))
		if err != nil {
			return nil, c.mistake(file.at, err)
		}
		files = append(files, rendered)
	}
	return files, nil
}
