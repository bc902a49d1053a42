package jepsen

// pageCells is small enough not to burden a short history.
const pageCells = 1 << 13

// cells is an array that grows by pages. Most of a history of transactions is its
// lists, and copying them at each growth would cost a third of the time to judge it.
type cells struct {
	// Page i begins at index i*pageCells. Pages that were allocated together reach
	// to the end of that allocation, so that a long collection is in one piece.
	pages [][]Value
	// used is the next free index. Setting it back frees what was taken since.
	used int
}

// take returns room for n cells in one piece, and the index of the first.
func (c *cells) take(n int) (at int, room []Value) {
	page := c.used / pageCells
	if page >= len(c.pages) || len(c.from(c.used)) < n {
		c.pages = c.pages[:min(page+1, len(c.pages))]
		c.used = len(c.pages) * pageCells
		fresh := make([]Value, (n+pageCells-1)/pageCells*pageCells)
		for ; len(fresh) > 0; fresh = fresh[pageCells:] {
			c.pages = append(c.pages, fresh)
		}
	}
	at = c.used
	c.used += n
	return at, c.from(at)[:n]
}

// from returns the cells from an index on, as far as they are in one piece.
func (c *cells) from(at int) []Value { return c.pages[at/pageCells][at%pageCells:] }
