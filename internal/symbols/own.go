package symbols

import (
	"debug/buildinfo"
	"io"
	"slices"
	"strings"
)

// ownGoCode returns a test for the functions of a server's own project: those of
// its main package, and of every module with the same publisher. A project often
// keeps its consensus and storage in modules of their own, and they hold the
// writes that matter.
func ownGoCode(program io.ReaderAt, t *goTable) func(name string) bool {
	ours := publisher(mainPackage(program, t))
	return func(name string) bool {
		switch {
		case strings.HasPrefix(name, "main."):
			return true
		case strings.Contains(name, "/vendor/"):
			return false
		case ours == "":
			// Nothing says whose program this is, so only the standard library is left out.
			host, _, hasPath := strings.Cut(name, "/")
			return hasPath && strings.Contains(host, ".") && !strings.Contains(host, ":")
		}
		return strings.HasPrefix(name, ours+"/") || strings.HasPrefix(name, ours+".")
	}
}

// mainPackage returns the import path of the main package, or "".
func mainPackage(program io.ReaderAt, t *goTable) string {
	info, err := buildinfo.Read(program)
	if err == nil && info.Path != "" && info.Path != "command-line-arguments" {
		return info.Path
	}
	// A build without modules, such as a distribution's, still names its files by import path.
	for _, f := range t.funcs {
		if t.name(f) != "main.main" {
			continue
		}
		for s := range t.spans(f, f.record.u32(fieldFileTable)) {
			file := t.files.text(t.fileOffset(f, s.value))
			if host, _, _ := strings.Cut(file, "/"); strings.Contains(strings.Trim(host, "."), ".") {
				return file
			}
		}
	}
	return ""
}

// sharedHosts serve the modules of many publishers, each under its own first folder.
var sharedHosts = []string{"github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "gitee.com", "git.sr.ht", "golang.org", "gopkg.in"}

func publisher(importPath string) string {
	parts := strings.Split(importPath, "/")
	if len(parts) > 1 && slices.Contains(sharedHosts, parts[0]) {
		return parts[0] + "/" + parts[1]
	}
	return parts[0]
}

// runtimePrefixes begin the names of the C, C++ and Rust runtimes. C reserves a leading underscore for
// them, and Rust's brings crates of its own.
var runtimePrefixes = []string{
	"_", "std::", "operator ", "frame_dummy", "register_tm_clones", "deregister_tm_clones",
	"core::", "alloc::", "rust_", "rustc_demangle::", "panic_unwind::", "addr2line::", "gimli::", "object::", "hashbrown::", "miniz_oxide::", "adler", "memchr::",
}

func ownNativeCode(name string) bool {
	// Rust writes a method as <Type as Trait>::method, and it belongs with its type.
	if inner, isMethod := strings.CutPrefix(name, "<"); isMethod {
		owner, _, _ := strings.Cut(inner, " as ")
		owner, _, _ = strings.Cut(owner, ">")
		words := strings.Fields(owner)
		if !strings.Contains(owner, "::") {
			return false
		}
		name = strings.TrimLeft(words[len(words)-1], "<&*[(")
	}
	return !slices.ContainsFunc(runtimePrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
