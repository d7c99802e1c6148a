package wire

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"runtime"
	"time"
)

// An API is one kind of request, at the version that we speak.
type API struct{ Key, Version int16 }

// The calls. Those of the SC and of the SPUs are numbered apart.
var (
	Versions = API{18, 2}

	Create = API{1001, 18}
	Delete = API{1002, 18}
	List   = API{1003, 18}
	Watch  = API{1004, 18}

	Produce              = API{0, 24}
	FetchOffsets         = API{1002, 24}
	StreamFetch          = API{1003, 24}
	UpdateOffsets        = API{1005, 0}
	UpdateConsumerOffset = API{1006, 24}
	DeleteConsumerOffset = API{1007, 24}
	FetchConsumerOffsets = API{1008, 24}
)

// A Code is Fluvio's error code.
type Code int16

// The codes that mean something to a consumer.
const (
	Other              Code = 2
	NotLeader          Code = 6
	PermissionDenied   Code = 13
	OffsetEvicted      Code = 71
	TopicDeleted       Code = 2007
	PartitionNotLeader Code = 3001
)

func (c Code) Error() string {
	switch c {
	case NotLeader, PartitionNotLeader:
		return "the SPU is not the partition's leader"
	case PermissionDenied:
		return "permission was denied"
	case OffsetEvicted:
		return "retention has removed the offset"
	case TopicDeleted:
		return "the topic was deleted"
	default:
		return fmt.Sprintf("Fluvio's error code %d", int16(c))
	}
}

// Code reads an error code. Any but 0 ends the reading, as some carry data of their own.
func (r *Reader) Code() {
	switch code := Code(r.Int16()); code {
	case 0:
	case Other:
		r.Fail(fmt.Errorf("%w: %s", code, r.String()))
	default:
		r.Fail(code)
	}
}

// MaxFrame bounds a message.
const MaxFrame = 100 << 20

// ReadFrame returns the next message.
func ReadFrame(from io.Reader) (*Reader, error) {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > MaxFrame {
		return nil, fmt.Errorf("a message of %d bytes is past the limit of %d MiB; check that the address is Fluvio's, and whether it needs TLS", size, MaxFrame>>20)
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(from, frame)
	return &Reader{Rest: frame}, err
}

// A Conn is a connection to the SC or an SPU, for one goroutine. It is of no use after an error.
type Conn struct {
	net.Conn
	lastID int32
}

// Timeout bounds a connection's setup, and a call.
const Timeout = 15 * time.Second

// Dial connects, with TLS unless config is nil. The server must offer needs.
func Dial(ctx context.Context, address string, config *tls.Config, needs API) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	c := &Conn{Conn: raw}
	if config != nil {
		c.Conn = tls.Client(raw, config)
	}
	// The SC reads the client's version as a release of its own, and an SPU offers more if there is one.
	r := c.Call(ctx, Versions, "0.18.0", runtime.GOOS, runtime.GOARCH)
	r.Code()
	offered := false
	for range r.Items {
		key, lowest, highest := r.Int16(), r.Int16(), r.Int16()
		offered = offered || key == needs.Key && lowest <= needs.Version && needs.Version <= highest
	}
	if release := r.String(); r.Err == nil && !offered {
		r.Fail(fmt.Errorf("the server is Fluvio %s, and does not speak the protocol of 0.17.2 to 0.18", release))
	}
	if r.Err != nil {
		_ = raw.Close()
		return nil, r.Err
	}
	return c, nil
}

// Send makes a request, and returns the ID that its answers have.
func (c *Conn) Send(api API, body ...any) (id int32, err error) {
	c.lastID++
	_, err = c.Write(Sized(Encode(api.Key, api.Version, c.lastID, "vecsink", Encode(body...))))
	return c.lastID, err
}

// Receive returns the next answer to one request, and drops those to others.
func (c *Conn) Receive(id int32) *Reader {
	for {
		r, err := ReadFrame(c)
		if err != nil {
			return &Reader{Err: err}
		}
		if r.Int32() == id || r.Err != nil {
			return r
		}
	}
}

// Call makes a request and returns its first answer, or a reader with the error.
func (c *Conn) Call(ctx context.Context, api API, body ...any) *Reader {
	_ = c.SetDeadline(time.Now().Add(Timeout)) // if this fails, so does the call
	defer func() { _ = c.SetDeadline(time.Time{}) }()
	defer context.AfterFunc(ctx, func() { _ = c.Close() })()
	id, err := c.Send(api, body...)
	if err != nil {
		return &Reader{Err: err}
	}
	return c.Receive(id)
}
