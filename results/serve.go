package results

import (
	"bytes"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path"
	"strings"

	"github.com/sunder-harness/sunder/internal/results/searchlog"
	"github.com/sunder-harness/sunder/results/internal/page"
)

// Handler serves a results folder, read-only. A folder that holds runs shows a
// fresh index of them; any other lists its files. Nothing outside the root is
// served, through symbolic links or otherwise. The caller closes the root.
func Handler(root *os.Root) http.Handler { return server{root.FS()} }

type server struct {
	tree fs.FS
}

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		http.Error(w, "results are read-only", http.StatusMethodNotAllowed)
		return
	}
	if rebound(r) {
		http.Error(w, "open this page as localhost, or by its IP address", http.StatusMisdirectedRequest)
		return
	}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-cache")

	name := path.Join(".", path.Clean("/"+r.URL.Path))
	info, err := fs.Stat(s.tree, name)
	switch {
	case err != nil, !info.IsDir() && !info.Mode().IsRegular():
		http.NotFound(w, r)
		return
	case name == "." && isFile(s.tree, historyFile) && isFile(s.tree, reportFile):
		http.Redirect(w, r, reportFile, http.StatusFound)
		return
	case info.IsDir() && !strings.HasSuffix(r.URL.Path, "/"):
		// The file server would do this too, but without escaping the name.
		w.Header().Set("Location", "./"+url.PathEscape(path.Base(name))+"/")
		w.WriteHeader(http.StatusFound)
		return
	case info.IsDir() && s.serveIndex(w, name):
		return
	case !info.IsDir() && path.Ext(name) != ".html":
		// Left to guess, net/http would serve a log that looks like HTML as HTML.
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	}
	http.FileServerFS(s.tree).ServeHTTP(w, r)
}

// serveIndex answers, unless dir has no runs below it and so should be listed.
func (s server) serveIndex(w http.ResponseWriter, dir string) (answered bool) {
	tree, err := fs.Sub(s.tree, dir)
	if err != nil || isFile(tree, historyFile) {
		return false
	}
	dirs, err := runDirs(tree)
	if err != nil || len(dirs) == 0 && dir != "." {
		return false
	}
	entries := make([]page.Entry, len(dirs))
	for i, run := range dirs {
		entries[i] = indexEntry(tree, run, run)
	}
	searches := searchesBeside(dirs, func(dir string) []searchlog.Search { return searchlog.Read(tree, dir) })
	var index bytes.Buffer
	if err := page.WriteIndex(&index, entries, searches); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return true
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(index.Bytes()) // a client that went away needs no answer
	return true
}

// rebound spots DNS rebinding, by which a web site reads a loopback server: the
// request arrives on loopback, but under that site's name.
func rebound(r *http.Request) bool {
	local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	if !ok || !local.IP.IsLoopback() {
		return false
	}
	host := r.Host
	if h, _, err := net.SplitHostPort(host); err == nil {
		host = h
	}
	_, err := netip.ParseAddr(strings.Trim(host, "[]"))
	return err != nil && !strings.EqualFold(host, "localhost")
}
