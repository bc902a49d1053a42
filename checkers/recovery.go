package checkers

import (
	"fmt"
	"time"

	"github.com/sunder-harness/sunder/internal/text"
)

// Recovery is what one forced cluster or one restore cost.
type Recovery struct {
	_ struct{}
	// Text is that of the step, and From is when it began.
	Text string        `json:"text"`
	From time.Duration `json:"from"`
	// Took is the time from then until the cluster served again.
	Took time.Duration `json:"took"`
	// Lost counts the acknowledged writes that are certainly gone, and MaybeLost those of which
	// nothing shows whether they are.
	Lost      int `json:"lost"`
	MaybeLost int `json:"maybe_lost"`
	// Outage is the longest time between two acknowledged writes that reaches into the recovery.
	// It is 0 if clients wrote on only one side of it.
	Outage time.Duration `json:"outage,omitempty"`
}

// String tells the recovery in a sentence.
func (r Recovery) String() string {
	s := fmt.Sprintf("%s took %s and lost %s", text.Quote(r.Text), text.Clock(r.Took), text.Plural(r.Lost, "acknowledged write"))
	if r.MaybeLost > 0 {
		s += fmt.Sprintf(", and perhaps %s more", text.Count(r.MaybeLost))
	}
	if r.Outage > 0 {
		s += "; no write succeeded for " + text.Clock(r.Outage)
	}
	return s
}
