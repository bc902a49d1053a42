// Package searchlog is search.json, in which a guided campaign tells the index how its searches went.
package searchlog

import (
	"encoding/json"
	"io/fs"
	"path"
	"time"
)

// File is the name in a campaign's folder, and Format the version that this package knows.
const (
	File   = "search.json"
	Format = 1
)

// Log has a search for each guided cell.
type Log struct {
	Format   int      `json:"format"`
	Searches []Search `json:"searches"`
}

// Search is the story of one cell.
type Search struct {
	Name  string        `json:"name"`
	Spent time.Duration `json:"spent"`
	// Samples has one for each try.
	Samples []Sample `json:"samples"`
	Bugs    []Bug    `json:"bugs"`
	// Functions is how many the server has of its own, or 0 if it could not be traced.
	Functions int      `json:"functions"`
	Unreached []string `json:"unreached"`
}

// Sample is how much had been reached at some time, by this campaign and those before it.
type Sample struct {
	At        time.Duration `json:"at"`
	Functions int           `json:"functions"`
	States    int           `json:"states"`
	Lines     int           `json:"lines"`
}

// Bug is one that an ordinary run has confirmed.
type Bug struct {
	Cause    string   `json:"cause"`
	Summary  string   `json:"summary"`
	Symptoms []string `json:"symptoms"`
	Needs    []string `json:"needs"`
	// Run names the folder of the first run that showed it, which ended After so much of the budget.
	Run   string        `json:"run"`
	After time.Duration `json:"after"`
	// Plan is the shortest scenario that showed it.
	Plan string `json:"plan"`
}

// Read returns the searches in a folder. It returns none if the file is missing, damaged or newer,
// since the runs tell the verdict without it.
func Read(tree fs.FS, dir string) []Search {
	var log Log
	data, err := fs.ReadFile(tree, path.Join(dir, File))
	if err != nil || json.Unmarshal(data, &log) != nil || log.Format != Format {
		return nil
	}
	return log.Searches
}
