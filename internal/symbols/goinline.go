package symbols

import (
	"debug/elf"
	"slices"
	"sort"
)

// inlineTree returns, for each stretch of f, the index of the innermost inlined
// call or -1, and the offset of the calls' records in t.funcData.
func (t *goTable) inlineTree(f goFunc) (indexes []span, records uint64) {
	const indexTable, treeData, absent = 2, 3, 0xffffffff
	tables, data := f.record.u32(fieldTableCount), f.record.u8(t.funcID+3)
	if t.callSize == 0 || tables <= indexTable || data <= treeData {
		return nil, 0
	}
	offsets := f.record.from(t.funcID + 4)
	records = offsets.u32(4 * (tables + treeData))
	if records == absent {
		return nil, 0
	}
	return slices.Collect(t.spans(f, offsets.u32(4*indexTable))), records
}

// findFuncData tries each field of the module data that could point to the trees,
// since releases add fields before that one and keep the table's version.
func (t *goTable) findFuncData(im *image, module view) {
	const firstField, lastField = 38, 48
	for field := uint64(firstField); field <= lastField; field++ {
		data := im.at(module.u64(8*field), elf.PF_R)
		if t.holdsTrees(data) {
			t.funcData = data
			return
		}
	}
}

func (t *goTable) holdsTrees(data view) bool {
	const sample = 200
	var named bool
	for _, f := range t.funcs[:min(sample, len(t.funcs))] {
		indexes, records := t.inlineTree(f)
		if len(indexes) == 0 {
			continue
		}
		call := data.from(records)
		name := call.u32(t.callName)
		if name > 0 && t.names.u8(name-1) != 0 || call.u32(t.callSite) >= f.end-f.start {
			return false
		}
		named = named || name > 0
	}
	return named
}

type inlinedCopy struct {
	name  string
	start uint64
}

// inlinedCopies lists the calls that were inlined into f. A copy starts at its
// lowest instruction, which may belong to a call that was inlined into it in turn.
func (t *goTable) inlinedCopies(f goFunc) []inlinedCopy {
	indexes, records := t.inlineTree(f)
	var copies []inlinedCopy
	seen := map[int64]bool{}
	for _, s := range indexes {
		for i := s.value; i >= 0 && !seen[i]; {
			seen[i] = true
			call := t.funcData.from(records + uint64(i)*t.callSize)
			if len(call) == 0 {
				break
			}
			if call.u8(t.callID) != t.wrapperID {
				copies = append(copies, inlinedCopy{t.names.text(call.u32(t.callName)), max(s.start, t.entry(f))})
			}
			i = valueAt(indexes, f.start+call.u32(t.callSite))
		}
	}
	return copies
}

// valueAt returns the value of the span that holds addr, or -1.
func valueAt(spans []span, addr uint64) int64 {
	i := sort.Search(len(spans), func(i int) bool { return spans[i].end > addr })
	if i == len(spans) {
		return -1
	}
	return spans[i].value
}
