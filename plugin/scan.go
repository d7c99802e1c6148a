package plugin

import (
	"context"
	"errors"

	"vecsink/connector"
	"vecsink/internal/plugins/protocol"
)

// A scan runs between the worker's calls, each of which takes a page. One that the worker
// abandons ends with the process.
type scan struct {
	pages chan []connector.Object
	err   error // set before pages is closed
}

func (s *server) startScan(scanner connector.Scanner, q connector.Query) (cursor int) {
	started := &scan{pages: make(chan []connector.Object)}
	go func() {
		defer close(started.pages)
		started.err = scanner.Scan(context.Background(), q.Collection, q.Tenant, func(page []connector.Object) error {
			started.pages <- append([]connector.Object(nil), page...)
			return nil
		})
	}()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lastScan++
	s.scans[s.lastScan] = started
	return s.lastScan
}

func (s *server) next(ctx context.Context, cursor int, reply *protocol.Reply) error {
	s.mu.Lock()
	current := s.scans[cursor]
	s.mu.Unlock()
	if current == nil {
		return errors.New("the plugin was restarted during the scan")
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case page, more := <-current.pages:
		if more {
			reply.Objects, reply.Cursor = pointers(page), cursor
			return nil
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.scans, cursor)
	return current.err
}
