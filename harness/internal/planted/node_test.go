package planted_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"os/signal"
	"syscall"

	"github.com/sunder-harness/sunder/history"
)

const (
	// nodeRole, as its first argument, makes the test binary a stand-in node.
	nodeRole = "stand-in-node"
	// port is that of fleet's API, so that fleet's own workload can be pointed at the stand-in.
	port = 49153
	// bootHeader tells the hub which node a request came through.
	bootHeader = "X-Boot"
)

// hello is what a node says as it starts.
type hello struct {
	history.Identity
	DataDir string
	Forced  bool
}

func (h hello) boot() string { return fmt.Sprint(h.Node, "/", h.Boot) }

// survives, as a status, has a node go on after its words, as if only a worker had died.
const survives = -1

// lastWords is an order to a node: to print something and exit.
type lastWords struct {
	Output string
	Status int
}

// runNode is a stand-in server. It is a real process on a real node, so every
// fault reaches it, but it only passes its requests on to the hub.
func runNode(hubSocket, greeting string) {
	var self hello
	must(json.Unmarshal([]byte(greeting), &self))
	must(os.MkdirAll(self.DataDir, 0o700))
	must(os.WriteFile(self.DataDir+"/log", []byte("something for a fault to damage"), 0o600))
	stops := make(chan os.Signal, 1)
	signal.Notify(stops, syscall.SIGTERM)

	transport := &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", hubSocket)
	}}
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: log.New(io.Discard, "", 0), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "http", "hub"
		r.Out.Header.Set(bootHeader, self.boot())
	}}
	listener, err := net.Listen("tcp", fmt.Sprint(self.Addr, ":", port))
	must(err)
	go func() { must(http.Serve(listener, proxy)) }()

	// The hub knows that the node runs for as long as this connection lasts.
	control, err := net.Dial("unix", hubSocket+controlSuffix)
	must(err)
	must(json.NewEncoder(control).Encode(self))
	go func() {
		<-stops
		must(json.NewEncoder(control).Encode("stop"))
	}()
	for orders := json.NewDecoder(control); ; {
		var order lastWords
		must(orders.Decode(&order))
		fmt.Print(order.Output)
		if order.Status != survives {
			os.Exit(order.Status)
		}
	}
}

func must(err error) {
	if err != nil {
		log.Fatal("the stand-in failed: ", err)
	}
}
