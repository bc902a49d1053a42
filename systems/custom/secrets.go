package custom

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/secret"
)

// Secrets implements systems.Confidential. It looks in the settings, and in everything
// that goes to a node or a driver: variables, arguments, files, URLs, headers and bodies.
func (a *adapter) Secrets() []string { return a.secrets(a.settings) }

func (d *description) secrets(settings map[string]string) (found []string) {
	sample := d.sample(settings)
	// Load has tried each template already.
	rendered := func(texts ...text) []string {
		all, _ := renderAll(texts, sample)
		return all
	}
	if d.project != nil {
		found = inCommand(nil, d.project.Variables)
	}
	for _, r := range d.Roles {
		for _, p := range r.Processes {
			found = append(found, inCommand(rendered(p.Run...), rendered(p.Env...))...)
		}
		for _, f := range slices.Concat(d.filesOf(&r), cmp.Or(d.Recovery.Force, &force{}).Files) {
			found = append(found, inFile(strings.Join(rendered(f.Text), "")+string(f.content))...)
		}
		if r.service == nil {
			continue
		}
		found = append(found, inCommand(r.service.Written(), r.service.Env)...)
		for _, f := range r.service.Files {
			found = append(found, inFile(string(f.Data))...)
			if f.Secret {
				found = append(found, strings.TrimSpace(string(f.Data)))
			}
		}
	}
	clients, others := d.requests()
	for _, r := range append(clients, others...) {
		found = append(found, inCommand(rendered(append([]text{r.Ask, r.Body}, r.Run...)...), nil)...)
		for name, value := range r.Headers {
			found = append(found, inHeader(name, strings.Join(rendered(value), ""))...)
		}
	}
	if d.Driver != nil {
		found = append(found, inCommand(d.Driver.Run, rendered(d.Driver.Env...))...)
	}
	return found
}

// shortForPassword matches the end of a variable such as RABBITMQ_DEFAULT_PASS or MYSQL_PWD.
var shortForPassword = regexp.MustCompile(`_(PASS|PWD|ERLANG_COOKIE)$`)

// inCommand also finds a secret that is the argument after its flag, as in "--password x".
func inCommand(args, env []string) (found []string) {
	for _, arg := range args {
		found = append(found, secret.In("", arg)...)
	}
	words := strings.Fields(strings.Join(args, " "))
	for i, flag := range words {
		if strings.HasPrefix(flag, "-") && i+1 < len(words) && !strings.HasPrefix(words[i+1], "-") && !strings.Contains(flag, "=") {
			found = append(found, secret.In(flag, strings.Trim(words[i+1], `"'`))...)
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		found = append(found, secret.In(shortForPassword.ReplaceAllString(name, "_PASSWORD"), value)...)
	}
	return found
}

// inFile also finds a secret on a line of two words, as in "requirepass x".
func inFile(content string) []string {
	found := secret.In("", content)
	for line := range strings.Lines(content) {
		if words := strings.Fields(line); len(words) == 2 && !strings.HasPrefix(words[0], "#") {
			found = append(found, secret.In(words[0], strings.Trim(words[1], `"'`))...)
		}
	}
	return found
}

// inHeader finds a token both with its scheme, as in "Bearer x", and without.
func inHeader(name, value string) []string {
	found := secret.In(name, value)
	if _, token, ok := strings.Cut(value, " "); ok && len(found) > 0 {
		found = append(found, token)
	}
	return found
}
