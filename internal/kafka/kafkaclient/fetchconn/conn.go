// Package fetchconn adds what sarama's fetches lack, on the connection below it.
//
// sarama decompresses a whole fetch before it hands over a record, so a fetch of 2 MiB can take a
// gigabyte. And it never sends the epoch of its last record, by which a broker tells that a log has
// been truncated. It has a hook for neither, so this package edits Fetch requests and their answers.
package fetchconn

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Epochs follows the leader epochs of the partitions that a client reads. Calls may overlap.
type Epochs interface {
	// Before returns the epoch of the record before the offset, or -1 if that is not known.
	Before(topic string, partition int32, offset int64) int32
	// Fetched is told of a batch that starts a fetch or an epoch.
	Fetched(topic string, partition int32, epoch int32, firstOffset int64)
	// Diverged says that a broker's log does not hold what was fetched from the partition before.
	Diverged(topic string, partition int32)
}

// ErrOldBroker is returned for a request that sarama has cut down to a version before Kafka 0.11's.
var ErrOldBroker = errors.New("vecsink needs Kafka 0.11 or later, and the broker is older; upgrade it")

// oldestVersions are Kafka 0.11's, which brought record batches, headers and transactions.
var oldestVersions = map[kmsg.Key]int16{kmsg.Produce: 3, kmsg.Fetch: 4, kmsg.Metadata: 4}

// Later versions of Fetch name topics by ID.
const newestFetch = 12

// A Conn is a connection to a broker, above any TLS. Each Write must be one whole request.
type Conn struct {
	net.Conn
	epochs      func() Epochs
	maxResponse int32

	mu      sync.Mutex
	fetches map[int32]fetch // unanswered ones, by correlation ID
	ratio   float64         // the factor by which decompression enlarged the last answer

	// Only Read uses these. It returns unread, and then passing bytes straight from the connection.
	unread  []byte
	buffer  *[]byte // the pooled buffer that unread points into, if any
	passing int
}

// A fetch is what is kept of a request.
type fetch struct {
	version int16
	budget  int // of bytes after decompression
	epochs  Epochs
}

// New wraps conn. epochs is asked at each fetch, and may return nil. Answers above maxResponse pass unread.
func New(conn net.Conn, epochs func() Epochs, maxResponse int32) *Conn {
	return &Conn{Conn: conn, epochs: epochs, maxResponse: maxResponse, fetches: map[int32]fetch{}}
}

func (c *Conn) Write(request []byte) (int, error) {
	header := kbin.Reader{Src: request}
	header.Int32() // the length
	key, version, id := kmsg.Key(header.Int16()), header.Int16(), header.Int32()
	if version < oldestVersions[key] {
		return 0, ErrOldBroker
	}
	if key != kmsg.Fetch || version > newestFetch {
		return c.Conn.Write(request)
	}
	body := kmsg.FetchRequest{Version: version}
	header.NullableString() // the client's ID
	if body.IsFlexible() {
		kmsg.SkipTags(&header)
	}
	if err := body.ReadFrom(header.Src); err != nil {
		return 0, err
	}
	c.edit(id, &body)
	edited := body.AppendTo(slices.Clone(request[:len(request)-len(header.Src)]))
	if _, err := c.Conn.Write(withLength(edited)); err != nil {
		return 0, err
	}
	return len(request), nil
}

func withLength(frame []byte) []byte {
	binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	return frame
}

func (c *Conn) edit(id int32, request *kmsg.FetchRequest) {
	f := fetch{version: request.Version, budget: budgetOf(request.MaxBytes), epochs: c.epochs()}
	if f.epochs != nil {
		for _, t := range request.Topics {
			for i := range t.Partitions {
				p := &t.Partitions[i]
				p.LastFetchedEpoch = f.epochs.Before(t.Topic, p.Partition, p.FetchOffset)
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fetches[id] = f
	// What does not fit the budget would be fetched again, so ask for no more than is likely to fit.
	if c.ratio > 1 {
		const margin = 0.9
		request.MaxBytes = int32(min(float64(request.MaxBytes), 1+margin*float64(f.budget)/c.ratio))
	}
}

func (c *Conn) Read(p []byte) (int, error) {
	if len(c.unread) == 0 && c.passing == 0 {
		if err := c.readResponse(); err != nil {
			return 0, err
		}
	}
	if len(c.unread) == 0 {
		n, err := c.Conn.Read(p[:min(len(p), c.passing)])
		c.passing -= n
		return n, err
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	if len(c.unread) == 0 && c.buffer != nil {
		buffers.put(c.buffer)
		c.unread, c.buffer = nil, nil
	}
	return n, nil
}

// readResponse reads a fetch's answer whole, and the header of any other.
func (c *Conn) readResponse() error {
	header := make([]byte, 8)
	if _, err := io.ReadFull(c.Conn, header); err != nil {
		return err
	}
	length, id := int32(binary.BigEndian.Uint32(header)), int32(binary.BigEndian.Uint32(header[4:]))
	c.mu.Lock()
	f, isFetch := c.fetches[id]
	delete(c.fetches, id)
	c.mu.Unlock()
	if !isFetch || length <= 4 || length > c.maxResponse {
		c.unread, c.passing = header, max(0, int(length)-4)
		return nil
	}
	c.buffer = buffers.get(4 + int(length))
	frame := append(*c.buffer, header...)[:4+length]
	if _, err := io.ReadFull(c.Conn, frame[len(header):]); err != nil {
		return err
	}
	c.unread = frame

	response, rest := kmsg.FetchResponse{Version: f.version}, kbin.Reader{Src: frame[len(header):]}
	if response.IsFlexible() {
		kmsg.SkipTags(&rest)
	}
	if err := response.ReadFrom(rest.Src); err != nil {
		return err
	}
	f.report(&response)
	compressed, empty := classify(&response)
	if !compressed {
		if !empty {
			c.setRatio(1)
		}
		return nil
	}
	records := buffers.get(f.budget)
	defer buffers.put(records)
	c.setRatio(inflate(&response, (*records)[:0:f.budget]))
	edited := buffers.get(0)
	*edited = response.AppendTo(append(*edited, frame[:len(frame)-len(rest.Src)]...))
	buffers.put(c.buffer)
	c.unread, c.buffer = withLength(*edited), edited
	return nil
}

func (c *Conn) setRatio(ratio float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ratio = ratio
}

// report tells the request's Epochs what the answer shows.
func (f fetch) report(response *kmsg.FetchResponse) {
	if f.epochs == nil {
		return
	}
	for topic, p := range partitions(response) {
		if p.DivergingEpoch.EndOffset >= 0 {
			f.epochs.Diverged(topic, p.Partition)
		}
		last := int32(-1)
		for b := range batches(p.RecordBatches) {
			if epoch := b.leaderEpoch(); epoch > last {
				f.epochs.Fetched(topic, p.Partition, epoch, b.firstOffset())
				last = epoch
			}
		}
	}
}
