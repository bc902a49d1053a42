package docker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/client"
	"go.uber.org/zap"

	"github.com/sunder-harness/sunder/docker/internal/bundle"
)

const (
	// labelContent marks an assembled image, and holds the digest of its files.
	labelContent = "sunder.content"
	imageComment = "assembled by sunder"
	// cachedImages is enough for a campaign over several systems and versions.
	cachedImages = 8
)

// baseImage has the few files that servers expect of any machine.
func baseImage() *bundle.Bundle {
	var b bundle.Bundle
	b.AddText("/etc/passwd", "root:x:0:0:root:/tmp:/bin/false\nnobody:x:65534:65534:nobody:/tmp:/bin/false\n")
	b.AddText("/etc/group", "root:x:0:\nnogroup:x:65534:\n")
	b.AddText("/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n")
	b.AddText("/etc/machine-id", "")
	return &b
}

func imageName(content string) string  { return "sunder-programs:" + content }
func imageClaim(content string) string { return "image/" + content }

// assemble returns the ID of an image of the files, which it makes unless the
// engine has one. Until release, no other sunder makes or removes that image.
func (r *run) assemble(ctx context.Context, files *bundle.Bundle) (id string, release func(), err error) {
	digest, err := files.Digest()
	if err != nil {
		return "", nil, err
	}
	content := digest[:32]
	release, err = awaitClaim(ctx, imageClaim(content), callLimit)
	if err != nil {
		return "", nil, err
	}
	found, err := r.api.ImageInspect(ctx, imageName(content))
	switch {
	case err == nil:
		// Tagging again records the time of use, for trimCache.
		err = r.api.ImageTag(ctx, found.ID, imageName(content))
	case cerrdefs.IsNotFound(err):
		r.spec.Progress("assembling an image from the programs: later runs reuse it")
		err = importImage(ctx, r.api, files, content)
		if err != nil {
			break
		}
		if _, err := trimCache(ctx, r.api, cachedImages); err != nil {
			r.spec.Log.Warn("could not remove old images", zap.Error(err))
		}
		found, err = r.api.ImageInspect(ctx, imageName(content))
	}
	if err != nil {
		release()
		return "", nil, fmt.Errorf("assembling the image: %w", err)
	}
	return found.ID, release, nil
}

// importImage makes an image of one layer, with no builder involved.
func importImage(ctx context.Context, api *client.Client, files *bundle.Bundle, content string) error {
	archive := tarOf(files, "/")
	defer func() { _ = archive.Close() }()
	options := image.ImportOptions{Message: imageComment, Changes: []string{"LABEL " + labelContent + "=" + content}}
	reply, err := api.ImageImport(ctx, image.ImportSource{Source: archive, SourceName: "-"}, imageName(content), options)
	if err != nil {
		return err
	}
	return follow(reply, func(message) {})
}

// A cachedImage is an image that sunder assembled.
type cachedImage struct {
	id, content string
	used        time.Time
}

// trimCache removes assembled images that are not in use, apart from the keep
// that were used last, and names them.
func trimCache(ctx context.Context, api *client.Client, keep int) ([]string, error) {
	images, err := listCache(ctx, api)
	if err != nil {
		return nil, err
	}
	var removed []string
	var failures error
	for _, old := range images[min(keep, len(images)):] {
		gone, err := old.remove(ctx, api)
		if gone {
			removed = append(removed, "image "+imageName(old.content))
		}
		failures = errors.Join(failures, err)
	}
	return removed, failures
}

// listCache puts the most recently used image first.
func listCache(ctx context.Context, api *client.Client) ([]cachedImage, error) {
	listed, err := api.ImageList(ctx, image.ListOptions{Filters: filters.NewArgs(filters.Arg("label", labelContent))})
	if err != nil {
		return nil, fmt.Errorf("listing images: %w", err)
	}
	var images []cachedImage
	for _, summary := range listed {
		found, err := api.ImageInspect(ctx, summary.ID)
		if cerrdefs.IsNotFound(err) {
			continue
		}
		if err != nil {
			return nil, err
		}
		content := summary.Labels[labelContent]
		// An image that somebody built on ours, or gave a name of their own, is theirs.
		renamed := slices.ContainsFunc(found.RepoTags, func(tag string) bool { return tag != imageName(content) })
		if found.Comment == imageComment && !renamed {
			images = append(images, cachedImage{id: found.ID, content: content, used: found.Metadata.LastTagTime})
		}
	}
	slices.SortFunc(images, func(a, b cachedImage) int { return b.used.Compare(a.used) })
	return images, nil
}

// remove removes the image unless a container uses it or a run is about to.
func (i cachedImage) remove(ctx context.Context, api *client.Client) (gone bool, err error) {
	held, err := claim(imageClaim(i.content))
	if err != nil {
		return false, nil
	}
	defer func() { _ = held.Close() }()
	ctx, cancel := unabandoned(ctx)
	defer cancel()
	_, err = api.ImageRemove(ctx, i.id, image.RemoveOptions{})
	if cerrdefs.IsConflict(err) || cerrdefs.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}
