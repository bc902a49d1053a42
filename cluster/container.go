package cluster

import (
	"net/url"
	"path"
	"strings"
)

// Container is how one slot differs from the others, on a runtime that runs images.
type Container struct {
	_     struct{}
	Image string
	// Hostname is the slot's name if it is empty.
	Hostname string
	Volumes  []Volume
}

// Volume is a directory of an image that holds data. The node also has it as
// DataDir/Name, where faults and wipes reach it, unless it has no Name.
type Volume struct {
	_          struct{}
	Name, Path string
	// Empty hides what the image has at Path. Otherwise the volume starts with a copy of that.
	Empty bool
}

// Image is what a container image says about how to run it.
type Image struct {
	_          struct{}
	ID         string   `json:"id"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Command    []string `json:"command,omitempty"`
	User       string   `json:"user,omitempty"`
	Dir        string   `json:"dir,omitempty"`
	// Health is its health check in Docker's form, which begins with CMD, CMD-SHELL or NONE.
	Health []string `json:"health,omitempty"`
	// Volumes are the directories that it declares as such.
	Volumes []string `json:"volumes,omitempty"`
}

// VolumeAt returns the volume for a directory, named after that.
func VolumeAt(dir string) Volume {
	dir = path.Clean(dir)
	return Volume{Name: url.PathEscape(strings.ReplaceAll(strings.Trim(dir, "/"), "/", "-")), Path: dir}
}
