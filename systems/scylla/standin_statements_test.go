//go:build linux

package scylla_test

import (
	"encoding/binary"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/gocql/gocql"
)

const standInGroup0 = "5f0c1a80-0000-11ee-8000-000000000001"

var (
	creation  = regexp.MustCompile(`^CREATE (?:KEYSPACE|TABLE) IF NOT EXISTS (\S+)`)
	userTable = regexp.MustCompile(`sunder\.\w+`)

	nameColumn    = cqlColumn{"name", typeText}
	valueColumn   = cqlColumn{"value", typeText}
	elementColumn = cqlColumn{"element", typeBigint}
	appliedColumn = cqlColumn{"[applied]", typeBoolean}
)

// statement knows the adapter's statements by their text, and no others.
func (n *standInNode) statement(text string) (cqlStatement, error) {
	c, err := n.home.load()
	if err != nil || n.mode.Load() != "NORMAL" {
		return cqlStatement{}, errors.Join(err, errHangUp)
	}
	if match := creation.FindStringSubmatch(text); match != nil {
		return n.create(text, match[1])
	}
	if table := userTable.FindString(text); table != "" && !slices.Contains(c.Schema, table) {
		return cqlStatement{}, cqlError{code: codeInvalid, message: "unconfigured table " + table}
	}
	switch text {
	case localStatement:
		return localRow(), nil
	case "SELECT value FROM system.scylla_local WHERE key = 'raft_group0_id'":
		return cqlStatement{gives: []cqlColumn{valueColumn}, run: n.group0ID}, nil
	case "SELECT server_id, can_vote FROM system.raft_state WHERE group_id = ? AND disposition = 'CURRENT'":
		return cqlStatement{
			[]cqlColumn{{"group_id", typeTimeUUID}}, []cqlColumn{{"server_id", typeUUID}, {"can_vote", typeBoolean}},
			func(r cqlRequest) ([]cqlRow, error) { return raftState(c, r.values[0]) },
		}, nil
	case "SELECT value FROM sunder.registers WHERE name = ?":
		return cqlStatement{[]cqlColumn{nameColumn}, []cqlColumn{valueColumn}, n.at(levelSerial, readRegister)}, nil
	case "UPDATE sunder.registers SET value = ? WHERE name = ? IF blank = null":
		return cqlStatement{[]cqlColumn{valueColumn, nameColumn}, []cqlColumn{appliedColumn, {"blank", typeText}}, n.at(levelQuorum, writeRegister)}, nil
	case "UPDATE sunder.registers SET value = ? WHERE name = ? IF value = ?":
		return cqlStatement{[]cqlColumn{valueColumn, nameColumn, valueColumn}, []cqlColumn{appliedColumn, valueColumn}, n.at(levelQuorum, swapRegister)}, nil
	case "INSERT INTO sunder.elements (name, element) VALUES (?, ?)":
		return cqlStatement{[]cqlColumn{nameColumn, elementColumn}, nil, n.at(levelQuorum, addElement)}, nil
	case "SELECT element FROM sunder.elements WHERE name = ?":
		return cqlStatement{[]cqlColumn{nameColumn}, []cqlColumn{elementColumn}, n.at(levelQuorum, readElements)}, nil
	}
	return cqlStatement{}, cqlError{code: codeSyntax, message: "the stand-in does not know " + text}
}

func (n *standInNode) create(text, name string) (cqlStatement, error) {
	if name == "sunder" && strings.Contains(text, "tablets") == n.before("v6.0") {
		return cqlStatement{}, cqlError{code: codeSyntax, message: "tablets are unknown before 6.0, and must be off from then on"}
	}
	return cqlStatement{run: n.at(levelQuorum, func(c *standInCluster, _ cqlRow) []cqlRow {
		c.Schema = append(c.Schema, name)
		return nil
	})}, nil
}

// at runs a statement that must come at one consistency level.
func (n *standInNode) at(level int, act func(*standInCluster, cqlRow) []cqlRow) func(cqlRequest) ([]cqlRow, error) {
	return func(r cqlRequest) (rows []cqlRow, err error) {
		if r.level != level {
			return nil, errors.New("the stand-in expects another consistency level")
		}
		err = n.home.change(func(c *standInCluster) error {
			rows = act(c, r.values)
			return nil
		})
		return rows, err
	}
}

func (n *standInNode) group0ID(cqlRequest) ([]cqlRow, error) {
	if !n.Group0 {
		return nil, nil
	}
	return []cqlRow{{[]byte(standInGroup0)}}, nil
}

func raftState(c *standInCluster, group []byte) (rows []cqlRow, err error) {
	if id, err := gocql.UUIDFromBytes(group); err != nil || id.String() != standInGroup0 {
		return nil, err
	}
	for _, m := range c.Members {
		id, err := gocql.ParseUUID(m.ID)
		if err != nil {
			return nil, err
		}
		if m.active() {
			rows = append(rows, cqlRow{id.Bytes(), boolean(m.Status == "NORMAL")})
		}
	}
	return rows, nil
}

func boolean(b bool) []byte {
	if b {
		return []byte{1}
	}
	return []byte{0}
}

func readRegister(c *standInCluster, v cqlRow) []cqlRow {
	if value, ok := c.Registers[string(v[0])]; ok {
		return []cqlRow{{[]byte(value)}}
	}
	return nil
}

func writeRegister(c *standInCluster, v cqlRow) []cqlRow {
	c.Registers[string(v[1])] = string(v[0])
	return []cqlRow{{boolean(true), nil}}
}

func swapRegister(c *standInCluster, v cqlRow) []cqlRow {
	var found []byte
	if value, ok := c.Registers[string(v[1])]; ok {
		found = []byte(value)
	}
	applied := (found == nil) == (v[2] == nil) && string(found) == string(v[2])
	if applied {
		writeRegister(c, v)
	}
	return []cqlRow{{boolean(applied), found}}
}

func addElement(c *standInCluster, v cqlRow) []cqlRow {
	c.Sets[string(v[0])] = append(c.Sets[string(v[0])], int64(binary.BigEndian.Uint64(v[1])))
	return nil
}

func readElements(c *standInCluster, v cqlRow) (rows []cqlRow) {
	for _, element := range c.Sets[string(v[0])] {
		rows = append(rows, cqlRow{binary.BigEndian.AppendUint64(nil, uint64(element))})
	}
	return rows
}
