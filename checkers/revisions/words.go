package revisions

import (
	"fmt"
	"strings"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/internal/checkers/ops"
)

// describe puts a request in words: "if a = 3, put a = 4, get b at revision 7".
func describe(op *ops.Op) string {
	words := make([]string, len(op.Parts))
	for i, p := range op.Parts {
		switch p.F {
		case history.Check:
			words[i] = "if " + holding(p.Key, p.Value)
		case history.Write:
			words[i] = "put " + holding(p.Key, p.Value)
		case history.Delete:
			words[i] = "delete " + p.Key
		default:
			words[i] = "get " + p.Key
			if p.At > 0 {
				words[i] += fmt.Sprint(" at revision ", p.At)
			}
		}
	}
	return strings.Join(words, ", ")
}

func holding(key, value string) string {
	if value == "" {
		return key + " absent"
	}
	return key + " = " + value
}

// words names an edit: "the delete of a at revision 7".
func words(e history.Edit) string {
	text := "the put of " + holding(e.Key, e.Value)
	if e.Value == "" {
		text = "the delete of " + e.Key
	}
	if e.Revision == 0 {
		return text
	}
	return fmt.Sprintf("%s at revision %d", text, e.Revision)
}

func refusal(op *ops.Op) string {
	switch {
	case op.Compacted:
		return "it named a compacted revision"
	case op.Refused:
		return "its check did not hold"
	}
	return op.Error
}

func cite(op *ops.Op) ops.Cited {
	switch {
	case op.Void():
		return op.Cite("%s: turned down", describe(op))
	case op.OK():
		return op.Cite("%s: revision %d", describe(op), op.Revision)
	}
	return op.Cite("%s", describe(op))
}

// cite names the operation that told of the edit.
func (f fact) cite() ops.Cited {
	if f.source.F == history.Receive {
		return f.source.Cite("receive %s", words(f.Edit))
	}
	return cite(f.source)
}

func (l *log) citePlace(author *ops.Op) ops.Cited {
	at := l.places[author]
	if at.source == author {
		return cite(author)
	}
	return at.source.Cite("see %s at revision %d", describe(author), at.revision)
}

func contradict(f fact, kind, but string, others ...ops.Cited) *contradiction {
	told := "saw " + words(f.Edit)
	if f.Key == "" {
		told = fmt.Sprintf("was told that %s made revision %d", describe(f.source), f.Revision)
	}
	summary := fmt.Sprintf("%s %s at %s, but %s", f.source.Who(), told, ops.Seconds(f.source.To), but)
	return &contradiction{f.source, kind, summary, append([]ops.Cited{f.cite()}, others...)}
}
