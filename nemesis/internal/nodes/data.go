package nodes

import (
	"context"
	"io"
	"time"

	"github.com/sunder-harness/sunder/cluster"
)

// defaultWriteBack is how long Linux lets a page stay dirty (vm.dirty_expire_centisecs).
const defaultWriteBack = 30 * time.Second

// Wipe deletes a stopped node's data.
func (nd *Node) Wipe(ctx context.Context) error {
	version := nd.cluster.joiningVersion()
	nd.set(func(st *State) {
		st.Disk, st.Founder, st.Wiped, st.OldVoters = int(nd.cluster.disks.Add(1)), false, true, 0
		// With the damaged data gone, the node has no more reason to exit.
		if st.Damaged {
			st.Damaged, st.permit = false, permit{}
		}
		if !st.IsMember() {
			st.Version = version
		}
	})
	return nd.RemoveAll(ctx, nd.DataDir())
}

// CopyDataFrom gives a stopped node what a snapshot of the donor's disk would hold.
func (nd *Node) CopyDataFrom(ctx context.Context, step int, donor *Node) error {
	disk := donor.State().Disk
	return donor.WhileFrozen(ctx, step, func() error {
		nd.set(func(st *State) { st.Disk, st.Founder, st.Wiped = disk, false, false })
		return CopyDir(ctx, donor, donor.DataDir(), nd, nd.DataDir())
	})
}

// CopyDir copies a directory to another node, or within one.
func CopyDir(ctx context.Context, from *Node, fromDir string, to *Node, toDir string) error {
	r, w := io.Pipe()
	defer func() { _ = r.Close() }()
	go func() { w.CloseWithError(from.Archive(ctx, fromDir, w)) }()
	return to.Extract(ctx, toDir, r)
}

// Damage calls harm, unless the node is running. No other step can start the node until harm
// returns. If harm succeeds, the server is permitted to exit or panic, since it may reject its
// data.
func (nd *Node) Damage(step int, harm func() error) (called bool, err error) {
	nd.control.Lock()
	defer nd.control.Unlock()
	if nd.State().Running() {
		return false, nil
	}
	if err := harm(); err != nil {
		return true, err
	}
	nd.set(func(st *State) { st.Damaged, st.permit = true, nd.permitPanic(step, "its data was damaged") })
	return true, nil
}

// LosePower drops what the node had not synced, unless it is running. It permits no exit,
// since a server must come back from that.
func (nd *Node) LosePower(ctx context.Context, cut cluster.PowerCut) (loss cluster.Loss, done bool, err error) {
	nd.control.Lock()
	defer nd.control.Unlock()
	if nd.State().Running() {
		return loss, false, nil
	}
	loss, err = nd.CutPower(ctx, cut)
	return loss, true, err
}

// SuspectDamage marks a stopped node as damaged if a step has permitted it to panic, because
// such a node may be unable to start again. An example is a member that crashed on meeting its
// clone.
func (nd *Node) SuspectDamage() {
	nd.set(func(st *State) { st.Damaged = st.Damaged || st.permit.panics })
}
