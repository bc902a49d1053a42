package etcd

import (
	"context"
	"errors"
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/sunder-harness/sunder/history"
	"github.com/sunder-harness/sunder/workloads"
)

// everyWatch is the ID in a response that is for all the watches of a stream.
const everyWatch = -1

// Watch does not ask for a leader, so the watch lives through a partition.
func (c *conn) Watch(ctx context.Context, prefix string, from int64) (workloads.Stream, int64, error) {
	stream, err := pb.NewWatchClient(c).Watch(ctx)
	if err != nil {
		return nil, 0, classify(err)
	}
	w := &watch{stream: stream, prefix: prefix}
	if err := w.create(from); err != nil {
		return nil, 0, classify(err)
	}
	resp, err := stream.Recv()
	if err != nil {
		return nil, 0, classify(err)
	}
	if !resp.Created || resp.Canceled {
		return nil, 0, fmt.Errorf("the watch was not created: %s", resp.CancelReason)
	}
	w.id = resp.WatchId
	return w, resp.Header.Revision, nil
}

type watch struct {
	stream       pb.Watch_WatchClient
	prefix       string
	id, progress int64
}

func (w *watch) create(from int64) error {
	create := &pb.WatchCreateRequest{Key: []byte(w.prefix), RangeEnd: endOf(w.prefix), StartRevision: from}
	return w.stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}})
}

func (w *watch) AddWatch() { _ = w.create(0) } // Next tells if the stream has broken

func (w *watch) RequestProgress() {
	request := &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}
	_ = w.stream.Send(&pb.WatchRequest{RequestUnion: request}) // Next tells if the stream has broken
}

func (w *watch) Progress() int64 { return w.progress }

// receive skips the responses to added watches. The refusal of one has the ID everyWatch.
func (w *watch) receive() (*pb.WatchResponse, error) {
	for {
		resp, err := w.stream.Recv()
		if err != nil || !resp.Created && (resp.WatchId == w.id || resp.WatchId == everyWatch) {
			return resp, err
		}
	}
}

func (w *watch) Next() ([]history.Edit, error) {
	resp, err := w.receive()
	switch {
	case err != nil:
		return nil, classify(err)
	case resp.CompactRevision > 0:
		return nil, &workloads.CompactedError{Oldest: resp.CompactRevision}
	case resp.Canceled:
		return nil, errors.New("the server cancelled the watch: " + resp.CancelReason)
	case len(resp.Events) == 0:
		w.progress = resp.Header.Revision
	}
	// The event of a delete has its revision and key, and no value.
	edits := make([]history.Edit, len(resp.Events))
	for i, e := range resp.Events {
		edits[i] = history.Edit{Revision: e.Kv.ModRevision, Key: string(e.Kv.Key), Value: string(e.Kv.Value)}
	}
	return edits, nil
}
