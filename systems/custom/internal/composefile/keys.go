package composefile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/types"
)

var (
	// kept are the keys of a service that a run follows, or whose values are checked one by one.
	kept = strings.Fields(`image build entrypoint command environment env-file user working-dir hostname domainname container-name
		healthcheck depends-on links restart volumes configs secrets networks network-mode privileged cap-add deploy scale extends profiles`)
	// irrelevant keys change nothing that a node or a client in the run could notice. Ports are not published.
	irrelevant = strings.Fields(`ports expose labels annotations logging attach develop pull-policy init stop-grace-period`)
	// notApplied keys are named among the limits. Most servers run the same without them.
	notApplied = strings.Fields(`ulimits sysctls shm-size mem-limit mem-reservation memswap-limit mem-swappiness cpus cpu-shares cpu-count cpu-quota
		cpu-period cpuset pids-limit oom-score-adj oom-kill-disable blkio-config read-only cap-drop security-opt group-add stop-signal
		tty stdin-open platform dns dns-search dns-opt mac-address tmpfs`)
	// mildCapabilities only let a server tune itself, or are among Docker's defaults.
	mildCapabilities = strings.Fields(`IPC_LOCK SYS_NICE SYS_RESOURCE NET_ADMIN NET_RAW NET_BIND_SERVICE SYS_PTRACE
		CHOWN DAC_OVERRIDE FOWNER FSETID KILL SETGID SETUID SETPCAP SETFCAP SYS_CHROOT MKNOD AUDIT_WRITE`)

	refusals = map[string]string{
		"extra-hosts":    "names addresses outside the run's network",
		"external-links": "names containers outside the run",
		"devices":        "would give the node a device of the host",
		"volumes-from":   "shares storage between nodes, which no fault could come between",
		"pid":            "shares processes with something outside the node",
		"ipc":            "shares memory with something outside the node",
		"use-api-socket": "would let the node reach the Docker engine",
	}
)

// omitAdvice ends the errors that are about one service.
const omitAdvice = `; to test the rest, list the service under "x-sunder: {omit: [...]}"`

// checkTop refuses what would make the library read other files.
func (r *reader) checkTop() error {
	if include := r.Tree.child("include"); include != nil {
		return r.errorAt(include, `"include" is not followed: merge the files with docker compose config, and run the result`)
	}
	for _, service := range r.Tree.Get("services").Children {
		if service.Has("extends") && service.Get("extends").Has("file") {
			return r.errorAt(service.Get("extends", "file"), `a service in another file is not followed: merge the files with docker compose config, and run the result`)
		}
		if labels := service.child("label-file"); labels != nil {
			return r.errorAt(labels, `"label_file" is not read: labels mean nothing in a run, so leave it out`)
		}
	}
	return nil
}

// checkKeys goes through a service's keys, and those of the services that it extends.
func (r *reader) checkKeys(name string, at *Tree) error {
	for _, key := range at.Children {
		written := strings.ReplaceAll(key.Key, "-", "_")
		switch {
		case key.Key == "extends":
			// The library has refused a circle, and a service that is not there.
			if err := r.checkKeys(name, r.Tree.Get("services", key.Get("service").Text)); err != nil {
				return err
			}
		case slices.Contains(kept, key.Key) || slices.Contains(irrelevant, key.Key) || strings.HasPrefix(key.Key, "x-"):
		case slices.Contains(notApplied, key.Key):
			r.ignore(written, name)
		case refusals[key.Key] != "":
			return r.errorAt(key, "%q of %s %s%s", written, name, refusals[key.Key], omitAdvice)
		default:
			return r.errorAt(key, "a run cannot give %s its %q%s", name, written, omitAdvice)
		}
	}
	return nil
}

func (r *reader) ignore(key, service string) {
	if !slices.Contains(r.ignored[key], service) {
		r.ignored[key] = append(r.ignored[key], service)
	}
}

// checkConfined refuses what would take a service out of the run's network, or give it the host.
func (r *reader) checkConfined(s types.ServiceConfig, at *Tree) error {
	const gateway = "host.docker.internal"
	switch {
	case s.Privileged:
		return r.errorAt(at.Get("privileged"), "%s is privileged, and so could leave the run's network%s", s.Name, omitAdvice)
	case s.NetworkMode != "" && s.NetworkMode != "bridge":
		return r.errorAt(at.Get("network_mode"), "with network_mode %q, %s is not a node of the run's network%s", s.NetworkMode, s.Name, omitAdvice)
	}
	if found := at.find(gateway, func(*Tree) bool { return false }); found != nil {
		return r.errorAt(found, "%s refers to %s, which is outside the run's network%s", s.Name, gateway, omitAdvice)
	}
	for _, capability := range s.CapAdd {
		if !slices.Contains(mildCapabilities, strings.TrimPrefix(strings.ToUpper(capability), "CAP_")) {
			return r.errorAt(at.Get("cap_add"), "a node does not get the capability %s%s", capability, omitAdvice)
		}
		r.ignore("cap_add", s.Name)
	}
	if s.Deploy != nil && (s.Deploy.Resources.Limits != nil || s.Deploy.Resources.Reservations != nil) {
		r.ignore("deploy.resources", s.Name)
	}
	if s.Deploy != nil && s.Deploy.Mode != "" && s.Deploy.Mode != "replicated" {
		r.ignore("deploy.mode", s.Name)
	}
	if len(s.Networks) > 0 && len(r.project.Networks) > 1 {
		r.ignore("networks", s.Name)
	}
	return nil
}

// fixedAddress is one that the file gives a service.
type fixedAddress struct {
	address, service string
	at               *Tree
}

// checkFixedAddresses refuses one that something relies on, since the run gives out its own.
func (r *reader) checkFixedAddresses() error {
	const mend = "and a run gives out its own addresses: use the service's name"
	for _, f := range r.fixed {
		whole := regexp.MustCompile(`(^|[^\w.])` + regexp.QuoteMeta(f.address) + `\b`)
		used := r.Tree.find(f.address, func(t *Tree) bool { return strings.HasSuffix(t.Key, "-address") || !whole.MatchString(t.Text) })
		if used != nil {
			return r.errorAt(used, "%s is the fixed address of %s, %s", f.address, f.service, mend)
		}
		for _, s := range r.Services {
			inFile := slices.ContainsFunc(s.Files, func(file NodeFile) bool { return whole.Match(file.Data) })
			if inFile || slices.ContainsFunc(s.Env, whole.MatchString) {
				return r.errorAt(f.at, "a file or a variable of %s names this address of %s, %s", s.Name, f.service, mend)
			}
		}
		r.ignore("ipv4_address", f.service)
	}
	return nil
}
