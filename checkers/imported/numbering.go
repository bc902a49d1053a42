package imported

import (
	"slices"

	"github.com/sunder-harness/sunder/history/jepsen"
)

// A numbering gives equal values equal numbers, from 0.
type numbering struct {
	values []jepsen.Value
	// small holds the number, plus 1, of each small integer. Tests mostly count
	// up, and a map of a million values would miss the cache at every step.
	small       []int32
	scalars     map[jepsen.Value]int32
	collections map[string]int32
}

// few is how many values are searched before a map is worth having.
const few = 8

func (n *numbering) number(h *jepsen.History, v jepsen.Value) int32 {
	if v.IsCollection() {
		return numberIn(n, &n.collections, h.Text(v), v)
	}
	if i := slices.Index(n.values[:min(few, len(n.values))], v); i >= 0 {
		return int32(i)
	}
	if len(n.values) >= few {
		// The bound keeps the table within a few times the size of the values.
		i, isInt := h.Int(v)
		if !isInt || i < 0 || i > 8*int64(min(len(n.values), 1<<24)) {
			return numberIn(n, &n.scalars, v, v)
		}
		entry := at(&n.small, int32(i))
		if *entry > 0 {
			return *entry - 1
		}
		if number, known := n.scalars[v]; known {
			return number
		}
		*entry = int32(len(n.values)) + 1
	}
	n.values = append(n.values, v)
	return int32(len(n.values) - 1)
}

func numberIn[K comparable](n *numbering, index *map[K]int32, key K, v jepsen.Value) int32 {
	i, ok := (*index)[key]
	if !ok {
		if *index == nil {
			*index = map[K]int32{}
		}
		i, n.values = int32(len(n.values)), append(n.values, v)
		(*index)[key] = i
	}
	return i
}

// at returns the entry for a key, growing the list as far as needed.
func at[T any](list *[]T, key int32) *T {
	for len(*list) <= int(key) {
		var zero T
		*list = append(*list, zero)
	}
	return &(*list)[key]
}
