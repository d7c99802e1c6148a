package kafkaclient

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"

	"vecsink/connector"
	"vecsink/internal/kafka/kafkaclient/fetchconn"
	"vecsink/internal/limits"
	"vecsink/internal/network/tlsconfig"
)

// These settings are global to sarama.
func init() {
	metrics.UseNilMetrics = true // it keeps histograms for each connection, which nothing here reads
	sarama.MaxDecompressedBatchSize = limits.MaxBatchBytes
}

// A Client is a sarama client whose calls can be cancelled. It has one connection to
// each broker, on which requests wait their turn, so a long poll needs a Client of its own.
type Client struct {
	sarama.Client
	options Options
	hangUp  context.CancelFunc
	epochs  *atomic.Pointer[fetchconn.Epochs]
}

// Open returns a client, which connects when it is first used. tune may be nil.
func Open(options Options, clientID string, tune func(*sarama.Config)) (*Client, error) {
	config, err := options.saramaConfig(clientID)
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	if tune != nil {
		tune(config)
	}
	life, hangUp := context.WithCancel(context.Background())
	d := dialer{life: life, fence: options.fence, tls: config.Net.TLS.Config, epochs: new(atomic.Pointer[fetchconn.Epochs])}
	config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, d
	config.Net.TLS.Enable, config.Net.TLS.Config = false, nil // the dialer does it, as fetchconn must be above it
	client, err := sarama.NewClient(options.brokers, config)
	if err != nil {
		hangUp()
		return nil, connector.Fatal.Mark(err)
	}
	return &Client{Client: openedBrokers{client}, options: options, hangUp: hangUp, epochs: d.epochs}, nil
}

// HangUp fails the calls in progress, and all later ones.
func (c *Client) HangUp() { c.hangUp() }

// Close hangs up and releases the client.
func (c *Client) Close() {
	c.hangUp()
	_ = c.Client.Close() // fails only when repeated
}

// A dialer makes connections that end with its context, as sarama's calls take none.
type dialer struct {
	life   context.Context
	fence  *connector.Fence // may be nil
	tls    *tls.Config      // likewise
	epochs *atomic.Pointer[fetchconn.Epochs]
}

func (d dialer) Dial(network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: 10 * time.Second}).DialContext(d.life, network, address)
	if err != nil {
		return nil, err
	}
	if d.fence != nil {
		conn = d.fence.Guard(conn)
	}
	var top net.Conn = boundConn{conn, context.AfterFunc(d.life, func() { _ = conn.Close() })}
	if d.tls != nil {
		host, _, _ := net.SplitHostPort(address) // it has just been dialed
		top = tlsConn{tls.Client(top, tlsconfig.ForHost(d.tls, host))}
	}
	return fetchconn.New(top, d.followedEpochs, sarama.MaxResponseSize), nil
}

func (d dialer) followedEpochs() fetchconn.Epochs {
	if epochs := d.epochs.Load(); epochs != nil {
		return *epochs
	}
	return nil
}

// A tlsConn gives reads a write's deadline too, as the first write waits for the handshake.
type tlsConn struct{ *tls.Conn }

func (c tlsConn) SetWriteDeadline(t time.Time) error { return c.SetDeadline(t) }

// A boundConn is closed when its dialer's context ends.
type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// Call runs a blocking sarama call. If ctx ends first, Call returns and the call goes on in the background.
func Call[T any](ctx context.Context, c *Client, call func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	select {
	case r := <-done:
		return r.value, c.Explain(r.err)
	case <-ctx.Done():
		var none T
		return none, c.Explain(ctx.Err())
	}
}

// Do is Call for a call without a result.
func (c *Client) Do(ctx context.Context, call func() error) error {
	_, err := Call(ctx, c, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// fatalErrors are those that only a person can fix.
var fatalErrors = []error{
	sarama.ErrTopicAuthorizationFailed, sarama.ErrGroupAuthorizationFailed, sarama.ErrClusterAuthorizationFailed,
	sarama.ErrInconsistentGroupProtocol, sarama.ErrInvalidSessionTimeout, sarama.ErrInvalidGroupId, sarama.ErrFencedInstancedId,
	sarama.ErrInvalidTopic, sarama.ErrInvalidReplicationFactor, sarama.ErrInvalidConfig,
	sarama.ErrMessageSizeTooLarge, sarama.ErrInvalidRecord, sarama.ErrInvalidTimestamp, fetchconn.ErrOldBroker,
}

// Explain says which cluster err is from, and marks it fatal if no retry can help.
func (c *Client) Explain(err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("Kafka at %s: %w", c.options.Brokers(), explainRefusal(err))
	for _, cause := range fatalErrors {
		if errors.Is(err, cause) {
			return connector.Fatal.Mark(err)
		}
	}
	return err
}

// IsFatal reports whether err is marked as fatal, as Explain does with those that no retry can help.
func IsFatal(err error) bool { return connector.ClassOf(err, connector.Transient) == connector.Fatal }

// Code returns a reply's error code as an error, or nil if there is none.
func Code(code sarama.KError) error {
	if code == sarama.ErrNoError {
		return nil
	}
	return code
}
