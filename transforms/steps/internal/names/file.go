package names

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"vecsink/internal/files/folders"
	"vecsink/internal/files/rows"
	"vecsink/record"
)

const (
	maxFileBytes = 1 << 30
	maxRowBytes  = 1 << 20
)

// ErrChanging is the error for a file that was written to while it was read.
var ErrChanging = errors.New("the file is being written")

// A File is a list in CSV or JSON Lines.
type File struct {
	Folders folders.Allowed
	Path    string
	Rules   Rules
	// Interval is the time between checks for a change.
	Interval time.Duration
	// Warn is told of each new version that cannot be read. The one before stays in use.
	Warn func(error)
}

// Follow reads the list, and again whenever the file has changed.
func (f File) Follow(ctx context.Context) (*List, error) {
	matcher, read, err := f.read(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var watcher sync.WaitGroup
	list := &List{matcher: matcher, stop: func() { cancel(); watcher.Wait() }}
	watcher.Go(func() { f.watch(ctx, list, read) })
	return list, nil
}

// watch reads the file once it has stayed the same for an interval, so that it never reads one that is half written.
func (f File) watch(ctx context.Context, list *List, tried os.FileInfo) {
	for seen := tried; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(f.Interval):
		}
		before := seen
		seen = f.stat()
		if !sameVersion(seen, before) || sameVersion(seen, tried) {
			continue
		}
		tried = seen
		matcher, _, err := f.read(ctx)
		if err == nil {
			list.mu.Lock()
			list.matcher = matcher
			list.mu.Unlock()
		} else if ctx.Err() == nil {
			f.Warn(err)
		}
	}
}

// stat returns nil for a file that cannot be opened.
func (f File) stat() os.FileInfo {
	file, err := f.Folders.Open(f.Path)
	if err != nil {
		return nil
	}
	defer file.Close()
	info, _ := file.Stat()
	return info
}

func sameVersion(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (f File) read(ctx context.Context) (*Matcher, os.FileInfo, error) {
	file, err := f.Folders.Open(f.Path)
	if err != nil {
		return nil, nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	if info.Size() > maxFileBytes {
		return nil, nil, fmt.Errorf("%s is larger than the limit of %d bytes", f.Path, maxFileBytes)
	}
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()
	matcher, err := f.parse(func() io.Reader { return io.NewSectionReader(file, 0, info.Size()) })
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case !sameVersion(info, f.stat()):
		err = ErrChanging
	case err == nil:
		return matcher, info, nil
	case strings.Contains(err.Error(), " --"):
		err = fmt.Errorf("%w (these options belong to `vecsink produce`, which can load the file into a list topic)", err)
	}
	return nil, nil, fmt.Errorf("%s: %w", f.Path, err)
}

func (f File) parse(open func() io.Reader) (*Matcher, error) {
	options := rows.Options{Format: cmp.Or(rows.FormatOf(f.Path), rows.CSV), MaxBytes: maxRowBytes}
	if options.Format != rows.JSONLines {
		options.AllText, options.Index = true, "-"
	}
	if options.Format == rows.Text { // a spreadsheet's name for a table with tabs
		options.Format = rows.CSV
	}
	reader, err := rows.NewReader(options)
	if err != nil {
		return nil, err
	}
	if _, err := reader.Check(open); err != nil {
		return nil, err
	}
	matcher, p, count := NewMatcher(f.Rules), parser{Rules: f.Rules}, 0
	return matcher, reader.Read(open(), func(m record.Message) error {
		count++
		e, err := p.parse(nil, m.Value)
		if err != nil {
			return fmt.Errorf("entry %d: %w", count, err)
		}
		matcher.Add(e)
		return nil
	})
}
