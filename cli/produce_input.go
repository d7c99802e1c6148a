package cli

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
)

const inputBuffer = 256 << 10

// An input is a file or a stream to produce from.
type input struct {
	name    string
	file    *os.File
	whole   *io.SectionReader // nil for a stream; it leaves out what is appended after the check
	spooled *os.File
}

func openInput(path string) (in *input, err error) {
	in = &input{name: "standard input", file: os.Stdin}
	if path != "-" {
		in.name = path
		in.file, err = os.Open(path)
		if err != nil {
			return nil, err
		}
	}
	info, err := in.file.Stat()
	if err == nil && info.IsDir() {
		err = fmt.Errorf("%s is a folder; name a file", in.name)
	}
	if err == nil && info.Mode().IsRegular() {
		var start int64
		start, err = in.file.Seek(0, io.SeekCurrent)
		in.whole = io.NewSectionReader(in.file, start, info.Size()-start)
	}
	if err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *input) close() {
	in.file.Close()
	if in.spooled != nil {
		in.spooled.Close()
		os.Remove(in.spooled.Name())
	}
}

// spool copies the stream to a temporary file, so that it can be read again.
func (in *input) spool(stream io.Reader) (err error) {
	var size int64
	in.spooled, err = os.CreateTemp("", "vecsink-produce-")
	if err == nil {
		size, err = io.Copy(in.spooled, stream)
	}
	if err != nil {
		return fmt.Errorf("copying %s to a temporary file: %w", in.name, err)
	}
	in.whole = io.NewSectionReader(in.spooled, 0, size)
	return nil
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

// reread reads the whole input from its start, until ctx ends.
func (in *input) reread(ctx context.Context) io.Reader {
	section := io.NewSectionReader(in.whole, 0, in.whole.Size())
	return bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		return section.Read(p)
	}), inputBuffer)
}

// stream reads until ctx ends. It calls beforeWait, if set, before each read that may block.
func (in *input) stream(ctx context.Context, beforeWait func(context.Context) error) io.Reader {
	own := make([]byte, inputBuffer) // a read that is left behind must not write to the caller's
	return bufio.NewReaderSize(readerFunc(func(p []byte) (int, error) {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		if beforeWait != nil {
			if err := beforeWait(ctx); err != nil {
				return 0, err
			}
		}
		var n int
		done, room := make(chan error, 1), own[:min(len(own), len(p))]
		go func() {
			var err error
			n, err = in.file.Read(room)
			done <- err
		}()
		select {
		case err := <-done:
			return copy(p, own[:n]), err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}), inputBuffer)
}
