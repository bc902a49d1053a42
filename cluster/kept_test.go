package cluster

import (
	"slices"
	"testing"
)

func TestListenersAreThoseThatOtherMachinesCanUse(t *testing.T) {
	const table = `  sl  local_address rem_address   st
   0: 0B00D50A:094B 00000000:0000 0A 00000000:00000000
   1: 0B00007F:A001 00000000:0000 0A 00000000:00000000
   2: 00000000:1C1F 00000000:0000 0A 00000000:00000000
   3: 0B00D50A:C350 0C00D50A:094C 01 00000000:00000000
   4: 00000000000000000000000001000000:0050 00000000000000000000000000000000:0000 0A
   5: 00000000000000000000000000000000:2134 00000000000000000000000000000000:0000 0A
`
	if got, want := listeners(table), []uint16{2379, 8500}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
