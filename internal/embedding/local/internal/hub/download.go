package hub

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"vecsink/connector"
)

const (
	reportEvery = 2 * time.Second
	megabyte    = 1e6
)

// Download writes a file of at most limit bytes to dst, which is empty, and checks it
// against the Hub's checksum. An interrupted transfer is resumed, as
// long as each attempt makes progress. A file that the repository lacks is [fs.ErrNotExist].
func (r *Repository) Download(ctx context.Context, file string, dst *os.File, limit int64) error {
	t := &transfer{Repository: r, file: file, dst: dst, limit: limit}
	for furthest := int64(0); ; furthest = t.written {
		err := t.attempt(ctx)
		if err == nil {
			return t.verify()
		}
		if t.written <= furthest || connector.ClassOf(err, connector.Transient) != connector.Transient {
			return err
		}
	}
}

type transfer struct {
	*Repository
	file     string
	dst      *os.File
	limit    int64
	checksum string
	// size is -1 if the server does not give it.
	size, written int64
	idleTimer     *time.Timer
	reported      time.Time
}

func (t *transfer) attempt(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	t.idleTimer = time.AfterFunc(t.idleTimeout, func() { cancel(fmt.Errorf("nothing came for %s (HF_HUB_DOWNLOAD_TIMEOUT)", t.idleTimeout)) })
	defer t.idleTimer.Stop()

	var err error
	if t.written == 0 {
		t.checksum, err = t.fetchChecksum(ctx, t.file)
		if err != nil {
			return err
		}
	}
	response, err := t.follow(ctx, http.MethodGet, t.file, t.written)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusOK {
		t.size, t.written = response.ContentLength, 0
		if err := t.dst.Truncate(0); err != nil {
			return connector.Fatal.Mark(err)
		}
	} else if !strings.HasPrefix(response.Header.Get("Content-Range"), fmt.Sprintf("bytes %d-", t.written)) {
		return connector.Transient.Mark(fmt.Errorf("the server sent another part of %s than was asked for", t.file))
	}
	_, err = io.Copy(t, response.Body)
	if err != nil {
		return connector.ClassOf(err, connector.Transient).Mark(fmt.Errorf("download %s: %w", t.file, err))
	}
	return nil
}

func (t *transfer) Write(part []byte) (int, error) {
	if max(t.size, t.written+int64(len(part))) > t.limit {
		return 0, connector.Fatal.Mark(fmt.Errorf("it is larger than the limit of %d bytes", t.limit))
	}
	t.idleTimer.Reset(t.idleTimeout)
	n, err := t.dst.WriteAt(part, t.written)
	t.written += int64(n)
	if t.size >= megabyte && (t.written == t.size || time.Since(t.reported) >= reportEvery) {
		t.reported = time.Now()
		t.progress(fmt.Sprintf("downloading %s of %s: %.0f of %.0f MB", t.file, t.name, float64(t.written)/megabyte, float64(t.size)/megabyte))
	}
	return n, connector.Fatal.Mark(err)
}

// verify checks either of the Hub's two checksums: SHA-256 for large files, and Git's object ID for the rest.
func (t *transfer) verify() error {
	var digest hash.Hash
	want, err := hex.DecodeString(t.checksum)
	switch {
	case err == nil && len(want) == sha256.Size:
		digest = sha256.New()
	case err == nil && len(want) == sha1.Size:
		digest = sha1.New()
		fmt.Fprintf(digest, "blob %d\x00", t.written)
	default:
		return connector.Fatal.Mark(fmt.Errorf("%s gives no checksum for %s; set HF_ENDPOINT to a mirror that passes on the Hub's ETag, or load the model from a folder", t.endpoint.Host, t.file))
	}
	if _, err := io.Copy(digest, io.NewSectionReader(t.dst, 0, t.written)); err != nil {
		return connector.Fatal.Mark(err)
	}
	if got := hex.EncodeToString(digest.Sum(nil)); !strings.EqualFold(got, t.checksum) {
		return connector.Transient.Mark(fmt.Errorf("%s was damaged on the way: its checksum is %s, not %s", t.file, got, t.checksum))
	}
	return nil
}
