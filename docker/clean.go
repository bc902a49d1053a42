package docker

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// idleLimit is far longer than a live run goes without a running container,
// unless it is pulling an image.
const idleLimit = time.Hour

// Clean implements cluster.Runtime. It also empties the cache of assembled
// images, apart from those in use.
func (dockerRuntime) Clean(ctx context.Context) ([]string, error) {
	api, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { _ = api.Close() }()
	scope, err := claimScope()
	if err != nil {
		return nil, err
	}
	things, err := listThings(ctx, api, labelOwner)
	if err != nil {
		return nil, err
	}
	c := cleaner{scope: scope, user: os.Geteuid(), now: time.Now(), claimed: claimed}
	removed, err := removeThings(ctx, api, c.abandoned(things))
	images, imagesErr := trimCache(ctx, api, 0)
	return append(removed, images...), errors.Join(err, imagesErr)
}

// A cleaner judges which runs are over.
type cleaner struct {
	scope   string
	user    int
	now     time.Time
	claimed func(owner string) bool
}

// abandoned picks the things that may be removed.
func (c cleaner) abandoned(things []thing) []thing {
	runs := map[string][]thing{}
	for _, t := range things {
		// A container inherits labels from an image that was committed from a node.
		if strings.HasPrefix(t.name, "sunder-"+t.labels[labelRun]+"-") {
			runs[t.labels[labelOwner]] = append(runs[t.labels[labelOwner]], t)
		}
	}
	var abandoned []thing
	for _, run := range runs {
		if c.isOver(run) {
			abandoned = append(abandoned, run...)
		}
	}
	slices.SortFunc(abandoned, func(a, b thing) int { return strings.Compare(a.String(), b.String()) })
	return abandoned
}

func (c cleaner) isOver(run []thing) bool {
	labels := run[0].labels
	if keeper, kept := labels[labelKeptBy]; kept && c.user != 0 && keeper != strconv.Itoa(c.user) {
		return false
	}
	if labels[labelScope] == c.scope {
		return !c.claimed(labels[labelOwner])
	}
	// The controller was on another machine, in another network namespace or in
	// an earlier boot. Agents exit when it dies, so they bear witness for it.
	return !slices.ContainsFunc(run, func(t thing) bool { return t.running || c.now.Sub(t.created) < idleLimit })
}
