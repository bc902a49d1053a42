package cli

import (
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/harness/campaign"
	"github.com/sunder-harness/sunder/internal/text"
)

// searchProgress shows how a guided campaign is going: in a terminal's status line, and elsewhere
// in a line a minute.
func (t *terminal) searchProgress(budget time.Duration) func(campaign.Progress) {
	var said time.Duration
	return func(p campaign.Progress) {
		line := p.Spent.Round(time.Second).String()
		if budget > 0 {
			line += " of " + budget.String()
		}
		line += fmt.Sprintf(": %s, %s; %s, %s; %s, %s, %s; %s kept",
			text.Plural(p.Bugs, "bug"), text.Plural(p.Leads, "lead"), text.Tries(p.Tries), text.Plural(p.Runs, "run"),
			text.Plural(p.Functions, "function"), text.Plural(p.States, "state"), text.Plural(p.Lines, "log line"), text.Plural(p.Plans, "plan"))
		if width := t.width(); width > 0 {
			t.write(t.stderr, line[:min(len(line), width-1)], true)
		} else if minute := p.Spent.Truncate(time.Minute); minute > said {
			said = minute
			t.say(line)
		}
	}
}
