// Command trackrecord writes the outcome of a campaign of built-in scenarios into the table of the track record:
//
//	trackrecord campaign.json docs/track-record.md
//
// The row of a scenario that the campaign did not run stays as it is, since some servers must be built by hand.
package main

import (
	"encoding/json"
	"errors"
	"log"
	"os"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/atomicfile"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: trackrecord campaign.json PAGE")
	}
	if err := update(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func update(summaryPath, pagePath string) error {
	data, summaryErr := os.ReadFile(summaryPath)
	page, pageErr := os.ReadFile(pagePath)
	var summary campaign.Summary
	if err := errors.Join(summaryErr, pageErr); err != nil {
		return err
	}
	if err := json.Unmarshal(data, &summary); err != nil {
		return err
	}
	rows, err := rowsOf(summary.Cells)
	if err != nil {
		return err
	}
	updated, err := withRows(string(page), rows)
	if err != nil {
		return err
	}
	return atomicfile.Write(pagePath, []byte(updated))
}
