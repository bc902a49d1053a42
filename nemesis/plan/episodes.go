package plan

import (
	"reflect"
	"slices"
	"strings"

	"github.com/sunder-harness/sunder/internal/yamlfile"
)

// Episode is a stretch of steps that belong together: a fault with the steps
// that refer to it, and the waits that follow. To is past its last step.
//
// Deprecated: It is exported for sunder's own packages.
type Episode struct{ From, To int }

// Episodes splits steps so that none refers to a step of another episode.
//
// Deprecated: It is exported for sunder's own packages.
func Episodes(steps []Step) []Episode {
	var episodes []Episode
	// A name and an ID may be the same word, so a word can have two steps.
	named := map[Word][]int{}
	for i, step := range steps {
		from := i
		if step.Verb == Wait {
			from = max(0, i-1)
		}
		for _, word := range append(wordsOf(step.Args), wordsOf(step.When)...) {
			from = slices.Min(append([]int{from}, named[word]...))
		}
		for len(episodes) > 0 && episodes[len(episodes)-1].To > from {
			from, episodes = min(from, episodes[len(episodes)-1].From), episodes[:len(episodes)-1]
		}
		episodes = append(episodes, Episode{from, i + 1})
		named[step.ID], named[step.As] = append(named[step.ID], i), append(named[step.As], i)
	}
	return episodes
}

var linkArrows = strings.NewReplacer("<->", " ", "->", " ")

// wordsOf lists every word in the arguments that could be a name or an ID.
func wordsOf(args Args) []Word {
	var words []Word
	var walk func(reflect.Value)
	walk = func(v reflect.Value) {
		switch {
		case v.Type() == reflect.TypeFor[Word]():
			for _, word := range strings.Fields(linkArrows.Replace(v.String())) {
				words = append(words, Word(word))
			}
		case v.Kind() == reflect.Pointer && !v.IsNil():
			walk(v.Elem())
		case v.Kind() == reflect.Slice:
			for i := range v.Len() {
				walk(v.Index(i))
			}
		case v.Kind() == reflect.Struct:
			for _, f := range yamlfile.Fields(v) {
				walk(f.Value)
			}
		}
	}
	walk(reflect.ValueOf(args))
	return words
}

// without drops the steps at the chosen positions, and those whose arguments
// need them. A step that only waited for one stays, and waits no more.
func without(steps []Step, chosen func(position int) bool) []Step {
	var kept []Step
	gone := map[Word]bool{}
	needsGone := func(args Args) bool {
		return slices.ContainsFunc(wordsOf(args), func(w Word) bool { return gone[w] })
	}
	for i, step := range steps {
		if chosen(i) || needsGone(step.Args) {
			gone[step.ID], gone[step.As] = true, true
			continue
		}
		if needsGone(step.When) {
			step.When = delayOf(step.When)
		}
		kept = append(kept, step)
	}
	return kept
}

// delayOf returns the trigger without its conditions.
func delayOf(t *Trigger) *Trigger {
	if t.Delay == 0 {
		return nil
	}
	return &Trigger{Delay: t.Delay}
}

// tidy takes out what means nothing once steps have gone: a step that runs in
// the background only to be waited for, and names that nothing refers to.
func tidy(steps []Step) []Step {
	var out []Step
	for _, step := range steps {
		if wait, ok := step.Args.(*Trigger); ok && len(out) > 0 && step.When == nil && step.ID == "" {
			last := &out[len(out)-1]
			if last.Background && last.ID != "" && reflect.DeepEqual(wait, &Trigger{After: last.ID}) {
				last.Background = false
				continue
			}
		}
		out = append(out, step)
	}
	used := map[Word]bool{}
	for _, step := range out {
		for _, word := range append(wordsOf(step.Args), wordsOf(step.When)...) {
			used[word] = true
		}
	}
	for i, step := range out {
		if !used[step.ID] {
			out[i].ID = ""
		}
		if !used[step.As] {
			out[i].As = ""
		}
	}
	return out
}
