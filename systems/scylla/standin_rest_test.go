//go:build linux

package scylla_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"time"
)

// The answers have the shapes of the models in upstream's api/api-doc.
type (
	restMapper struct {
		Key   string `json:"key"`
		Value string `json:"value"`
	}
	restEndpoint struct {
		Addrs   string      `json:"addrs"`
		IsAlive bool        `json:"is_alive"`
		States  []restState `json:"application_state"`
	}
	restState struct {
		State int    `json:"application_state"`
		Value string `json:"value"`
	}
	restError struct {
		Message string `json:"message"`
		Code    int    `json:"code"`
	}
)

func (n *standInNode) serveREST(l net.Listener) {
	mux := http.NewServeMux()
	get(mux, n, "/failure_detector/endpoints/{$}", n.endpoints)
	get(mux, n, "/storage_service/hostid/local", func(*standInCluster) string { return n.id.Load().(string) })
	get(mux, n, "/storage_service/operation_mode", func(*standInCluster) string { return n.mode.Load().(string) })
	get(mux, n, "/storage_service/tokens_endpoint", n.tokens)
	get(mux, n, "/storage_service/host_id", hostIDs)
	get(mux, n, "/storage_service/nodes/joining", withStatus("BOOT"))
	get(mux, n, "/storage_service/nodes/leaving", withStatus("LEAVING"))
	if !n.before("v6.0") {
		get(mux, n, "/raft/leader_host", func(c *standInCluster) string { return c.find(n.home.alive).ID })
	}
	n.post(mux, "drain", func(*standInCluster, *http.Request) error {
		n.mode.Store("DRAINED")
		return nil
	})
	n.post(mux, "decommission", n.decommission)
	n.post(mux, "remove_node", n.removeNode)
	log.Fatal(http.Serve(l, mux))
}

func get[T any](mux *http.ServeMux, n *standInNode, path string, answer func(*standInCluster) T) {
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
		c, err := n.home.load()
		if err != nil {
			refuse(w, err)
			return
		}
		_ = json.NewEncoder(w).Encode(answer(c))
	})
}

func (n *standInNode) post(mux *http.ServeMux, verb string, act func(*standInCluster, *http.Request) error) {
	mux.HandleFunc("POST /storage_service/"+verb, func(w http.ResponseWriter, r *http.Request) {
		if err := n.home.change(func(c *standInCluster) error {
			c.Changes = append(c.Changes, verb)
			return act(c, r)
		}); err != nil {
			refuse(w, err)
		}
	})
}

func refuse(w http.ResponseWriter, err error) {
	w.WriteHeader(http.StatusInternalServerError)
	_ = json.NewEncoder(w).Encode(restError{Message: err.Error(), Code: http.StatusInternalServerError})
}

func (n *standInNode) endpoints(c *standInCluster) []restEndpoint {
	all := []restEndpoint{}
	for _, m := range c.Members {
		status := m.Status
		if m.ghost() {
			status = "NORMAL"
		}
		if status != "replaced" {
			// 11 is NET_VERSION, and 12 HOST_ID.
			all = append(all, restEndpoint{m.Addr, n.home.alive(m), []restState{{0, status + ",-42"}, {12, m.ID}, {11, "0"}}})
		}
	}
	return all
}

func (n *standInNode) tokens(c *standInCluster) []restMapper {
	all := []restMapper{}
	for range n.Tokens {
		for _, m := range c.owners() {
			all = append(all, restMapper{fmt.Sprint(len(all)), m.Addr})
		}
	}
	return all
}

// hostIDs keeps a replaced member's ID, as a healthy ring may for a while.
func hostIDs(c *standInCluster) []restMapper {
	all := []restMapper{}
	for _, m := range c.Members {
		reused := c.find(func(k *standInMember) bool { return k.active() && k.Addr == m.Addr }) != nil
		if m.active() || m.Status == "replaced" && !reused {
			all = append(all, restMapper{m.Addr, m.ID})
		}
	}
	return all
}

func withStatus(status string) func(*standInCluster) []string {
	return func(c *standInCluster) []string {
		addrs := []string{}
		for _, m := range c.Members {
			if m.Status == status {
				addrs = append(addrs, m.Addr)
			}
		}
		return addrs
	}
}

func (n *standInNode) decommission(c *standInCluster, _ *http.Request) error {
	self := c.find(n.is)
	if self == nil || n.mode.Load() != "NORMAL" {
		return errors.New("the node is not a normal member")
	}
	self.Status = "LEFT"
	n.mode.Store("DECOMMISSIONED")
	if old := c.find(func(m *standInMember) bool { return m.ID == self.Predecessor }); old != nil && c.Haunting > 0 {
		old.Returns = time.Now().Add(c.Haunting)
	}
	return nil
}

func (n *standInNode) removeNode(c *standInCluster, r *http.Request) error {
	id := r.URL.Query().Get("host_id")
	target := c.find(func(m *standInMember) bool { return m.ID == id && m.active() })
	if target == nil || n.home.alive(target) {
		return fmt.Errorf("%s is not a dead member", id)
	}
	target.Status = "removed"
	return nil
}
