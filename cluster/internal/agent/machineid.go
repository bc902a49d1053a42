//go:build linux

package agent

import (
	"crypto/rand"
	"encoding/hex"
	"os"
	"strings"
)

const machineIDPath = "/etc/machine-id"

func randomMachineID() string {
	var id [16]byte
	_, _ = rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func machineID() (string, error) {
	content, err := os.ReadFile(machineIDPath)
	return strings.TrimSpace(string(content)), err
}

// setMachineID renames the file into place. An image's own may be read-only or
// a link, and a running server must never read an empty one.
func setMachineID(id string) error {
	const next = machineIDPath + ".next"
	if err := os.WriteFile(next, []byte(id+"\n"), 0o644); err != nil {
		return err
	}
	return os.Rename(next, machineIDPath)
}
