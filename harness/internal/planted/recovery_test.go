package planted_test

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/sunder-harness/sunder/checkers"
	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/systems"
)

const (
	restored = "workload: set\nsteps: [{backup: n1, when: 500ms}, {restore: {}, when: 500ms}, {wait: 500ms}]\n"
	forced   = "workload: set\nsteps: [{lose-majority: [n1, n2], when: 1500ms}, {recover: n3}, {join: 1}]\n"
)

var recoveryDefects = []planted{
	{name: "a restore that does nothing", scenario: restored, defect: is("restore").ignored(), want: "recovery/not-restored", says: "is still there"},
	{name: "a backup that is out of date", scenario: restored, want: "recovery/kept-write-lost set/lost-element", says: "came before the backup",
		defect: is("backup").alters(func(h *hub, _ request, _ *response) {
			h.copies[0] = storedCopy{map[string]string{}, map[string][]int64{}}
		})},
	{name: "a restore that drops one old element", scenario: restored, want: "set/lost-element",
		defect: is("restore").alters(func(h *hub, _ request, _ *response) { h.sets["s0"] = h.sets["s0"][1:] })},
	{name: "a forced cluster that forgets what its survivor had applied", scenario: forced, defect: survivorLags(false),
		want: "recovery/kept-write-lost", says: "the survivors had applied"},
	{name: "a forced cluster that lacks what its survivor never got", scenario: forced, defect: survivorLags(true), want: string(checkers.Pass)},
}

// survivorLags makes a forced cluster go back to the time of the fifth mark. That is lawful only
// if the survivor admits that it has nothing newer.
func survivorLags(admits bool) defect {
	return func(h *hub, r request) response {
		switch {
		case r.F == "write" && r.Key == "mark5":
			h.copies = append(h.copies, h.copyOfData())
		case len(h.copies) == 0:
		case r.F == "read-local" && r.via.Node == "n3" && admits:
			return response{Value: h.copies[0].registers[r.Key]}
		case r.F == "start" && r.via.Forced:
			h.goBackTo(h.copies[0])
		}
		return h.serve(r)
	}
}

// storedCopy holds the registers and the sets as they once were.
type storedCopy struct {
	registers map[string]string
	sets      map[string][]int64
}

func (c storedCopy) clone() storedCopy {
	sets := map[string][]int64{}
	for key, elements := range c.sets {
		sets[key] = slices.Clone(elements)
	}
	return storedCopy{maps.Clone(c.registers), sets}
}

func (h *hub) copyOfData() storedCopy { return storedCopy{h.registers, h.sets}.clone() }

func (h *hub) goBackTo(c storedCopy) {
	c = c.clone()
	h.registers, h.sets = c.registers, c.sets
}

func (h *hub) serveRecovery(r request) response {
	switch r.F {
	case "read-local":
		return response{Value: h.registers[r.Key]}
	case "backup":
		h.copies = append(h.copies, h.copyOfData())
		return response{Number: int64(len(h.copies) - 1)}
	}
	h.goBackTo(h.copies[r.Number])
	return response{}
}

// force leaves a node that was started by force as the only member.
func (h *hub) force(b *boot) {
	others := slices.DeleteFunc(slices.Clone(h.members), withID(b.ID))
	h.removed, h.members = append(h.removed, others...), []history.Member{b.member()}
}

func (c *conn) ReadLocal(ctx context.Context, key string) (string, error) {
	answer, err := c.ask(ctx, request{F: "read-local", Key: key})
	return answer.Value, err
}

// TakeBackup returns only the number of the hub's copy.
func (c *conn) TakeBackup(ctx context.Context, _ string) ([]byte, error) {
	answer, err := c.ask(ctx, request{F: "backup"})
	return strconv.AppendInt(nil, answer.Number, 10), err
}

func (c *conn) Restore(ctx context.Context, b systems.Backup) error {
	number, err := strconv.ParseInt(string(b.Data), 10, 64)
	must(err)
	return c.tell(ctx, request{F: "restore", Number: number})
}

func (*conn) Force(context.Context, systems.Launch) ([]systems.File, error) { return nil, nil }
