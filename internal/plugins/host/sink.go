package host

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// A sink passes each call on to a plugin's process.
type sink struct {
	*supervisor
	validation *protocol.ValidateResponse
	properties sync.Map // the store's names, by collection and field
	lastHandle atomic.Uint64
}

// A handle stands for a prepared document that the plugin keeps. No process is given one twice.
type handle uint64

// Declare leaves the sink with the capabilities that its plugin has reported.
func (s *sink) Declare(c *connector.Capabilities) {
	*c = connector.Capabilities{Sink: s}
	reported := s.validation.GetCapabilities()
	if reported.GetPrepare() {
		c.Preparer, c.PrepareBatch = s, s.prepareBatch
	}
	if reported.GetRead() {
		c.Reader = s
	}
	if reported.GetScan() {
		c.Scanner = s
	}
	if reported.GetPreview() {
		c.Previewer = s
	}
	if reported.GetSearch() {
		c.Searcher = s
	}
	if reported.GetProbe() {
		c.Probe = s.probe
	}
	if reported.GetCheckCollection() {
		c.CheckCollection = s.checkCollection
	}
	if refusal := s.validation.GetTenantsRefusal(); refusal != "" {
		c.CheckTenants = func() error { return errors.New(refusal) }
	}
}

func (s *sink) checkCollection(name string) error {
	response, err := s.plugin.validate(&protocol.ValidateRequest{Config: s.values, Host: protocol.NewHost(s.host), Collection: &name})
	if response.GetCollectionRefusal() != "" {
		return errors.New(response.GetCollectionRefusal())
	}
	return err
}

func (s *sink) Open(ctx context.Context) error {
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	_, err := s.ready(ctx)
	return err
}

func (s *sink) Prepare(ctx context.Context, doc *connector.Document) error {
	failed, err := s.prepareBatch(ctx, []*connector.Document{doc})
	if err != nil {
		return err
	}
	return failed[0]
}

// buffers hold encoded batches. One is free again when its call returns, since gRPC has copied it by then.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func encode(docs []*connector.Document) *[]byte {
	buf := buffers.Get().(*[]byte)
	*buf = protocol.AppendDocuments((*buf)[:0], docs)
	return buf
}

func (s *sink) prepareBatch(ctx context.Context, docs []*connector.Document) (map[int]error, error) {
	count := uint64(len(docs))
	first := s.lastHandle.Add(count) - count + 1
	encoded := encode(docs)
	defer buffers.Put(encoded)
	response, err := call(ctx, s.supervisor, protocol.SinkClient.Prepare, &protocol.PrepareRequest{Documents: *encoded, FirstHandle: first})
	if err != nil {
		return nil, err
	}
	for _, placed := range response.GetPlacements() {
		if err := s.checkIndex(placed.GetIndex(), len(docs)); err != nil {
			return nil, err
		}
		doc := docs[placed.GetIndex()]
		doc.Collection, doc.Name = string(placed.GetCollection()), string(placed.GetName())
		doc.Scheduling = connector.Scheduling{Barrier: placed.GetBarrier(), Append: placed.GetAppend(), Lingers: placed.GetLingers()}
	}
	for i, doc := range docs {
		doc.Prepared = nil
		if response.GetKept() {
			doc.Prepared = handle(first + uint64(i))
		}
	}
	return s.errorsByIndex(response.GetFailed(), len(docs))
}

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	if handles := handlesOf(batch); handles != nil {
		response, err := call(ctx, s.supervisor, protocol.SinkClient.Write, &protocol.WriteRequest{Handles: handles})
		if err != nil {
			return nil, err
		}
		if !response.GetUnknownHandle() {
			return s.errorsByIndex(response.GetFailed(), len(batch))
		}
	}
	encoded := encode(batch)
	defer buffers.Put(encoded)
	response, err := call(ctx, s.supervisor, protocol.SinkClient.Write, &protocol.WriteRequest{Documents: *encoded})
	if err != nil {
		return nil, err
	}
	if response.GetUnknownHandle() {
		return nil, s.violation(errors.New("it reports an unknown handle for a write without handles"))
	}
	return s.errorsByIndex(response.GetFailed(), len(batch))
}

// handlesOf returns nil unless the plugin keeps every document as it now is. Repair is set after Prepare.
func handlesOf(batch []*connector.Document) []uint64 {
	handles := make([]uint64, len(batch))
	for i, doc := range batch {
		h, kept := doc.Prepared.(handle)
		if !kept || doc.Repair {
			return nil
		}
		handles[i] = uint64(h)
	}
	return handles
}

func (s *sink) errorsByIndex(messages map[uint32]*protocol.Error, count int) (map[int]error, error) {
	failed := map[int]error{}
	for i, message := range messages {
		if err := s.checkIndex(i, count); err != nil {
			return nil, err
		}
		failed[int(i)] = message.Err()
	}
	return failed, nil
}

func (s *sink) checkIndex(index uint32, count int) error {
	if int(index) >= count {
		return s.violation(fmt.Errorf("it answers for index %d of a batch of %d", index, count))
	}
	return nil
}
