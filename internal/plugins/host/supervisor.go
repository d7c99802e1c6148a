package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"vecsink/connector"
	"vecsink/plugin/protocol"
)

// A supervisor keeps one process of a plugin running and open. The errors of a process that
// has crashed or hung are transient, so the task sends its batches again, to the next process.
type supervisor struct {
	plugin *installedPlugin
	host   *connector.Host
	values map[string]string

	mu      sync.Mutex // held while a process starts and opens
	current *process   // nil if there is none
	closed  bool
}

type process struct {
	protocol.SinkClient
	client  *goplugin.Client
	cmd     *exec.Cmd
	sockets string // a private folder
	opened  bool
}

// defaultTimeout bounds the calls whose context has no deadline.
const defaultTimeout = 2 * time.Minute

func withDeadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, bounded := ctx.Deadline(); bounded {
		return ctx, func() {}
	}
	return context.WithTimeout(ctx, defaultTimeout)
}

// call makes one call on an open process. It returns the error in the response too, if that has one.
func call[Request, Response any](
	ctx context.Context, s *supervisor,
	method func(protocol.SinkClient, context.Context, *Request, ...grpc.CallOption) (*Response, error), request *Request,
) (*Response, error) {
	ctx, cancel := withDeadline(ctx)
	defer cancel()
	p, err := s.ready(ctx)
	if err != nil {
		return nil, err
	}
	response, err := method(p.SinkClient, ctx, request)
	if err != nil {
		return nil, s.callFailed(ctx, p, err)
	}
	if fallible, ok := any(response).(interface{ GetError() *protocol.Error }); ok {
		return response, fallible.GetError().Err()
	}
	return response, nil
}

// ready returns the process, which it starts and opens if need be.
func (s *supervisor) ready(ctx context.Context) (*process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the sink is closed")
	}
	if s.current == nil {
		started, err := s.start()
		if err != nil {
			return nil, fmt.Errorf("starting the plugin %s: %w", s.plugin.Name, err)
		}
		s.current = started
	}
	p := s.current
	if p.opened {
		return p, nil
	}
	response, err := p.Open(ctx, &protocol.OpenRequest{Config: s.values, Connector: s.host.Connector, DryRun: s.host.DryRun, Host: protocol.NewHost(s.host)})
	if err != nil {
		s.kill(p)
		return nil, s.explain(ctx, err)
	}
	p.opened = response.GetError() == nil
	return p, response.GetError().Err()
}

func (s *supervisor) start() (*process, error) {
	executable, err := s.plugin.executable()
	if err != nil {
		return nil, connector.Fatal.Mark(err)
	}
	p := &process{cmd: exec.Command(executable)}
	p.sockets, err = os.MkdirTemp("", "vecsink-plugin")
	if err != nil {
		return nil, err
	}
	p.cmd.Dir, p.cmd.Env = s.plugin.folder, []string{goplugin.EnvUnixSocketDir + "=" + p.sockets}
	output := outputLog{s.host.Log.With("plugin", s.plugin.Name)}
	var socket net.Addr
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return s.host.Fence.Dial(ctx, socket.Network(), socket.String())
	}
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: protocol.Handshake, Plugins: protocol.Services(nil), AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd: p.cmd, SkipHostEnv: true, Logger: hclog.NewNullLogger(), Stderr: output, SyncStdout: output, SyncStderr: output,
		GRPCDialOptions: []grpc.DialOption{grpc.WithContextDialer(dial), grpc.WithWriteBufferSize(protocol.BufferBytes)},
	})
	socket, err = p.client.Start()
	if err == nil {
		p.SinkClient, err = connect(p.client)
	}
	if err != nil {
		p.end()
		return nil, err
	}
	s.host.Log.Info("started the plugin", "plugin", s.plugin.Name, "version", s.plugin.Version, "pid", p.cmd.Process.Pid)
	return p, nil
}

func connect(client *goplugin.Client) (protocol.SinkClient, error) {
	connection, err := client.Client()
	if err != nil {
		return nil, err
	}
	service, err := connection.Dispense(protocol.ServiceName)
	if err != nil {
		return nil, err
	}
	return service.(protocol.SinkClient), nil
}

// callFailed kills a process that gave no response, so that nothing it was doing can reach the
// store after the retry. It returns the error for the task.
func (s *supervisor) callFailed(ctx context.Context, p *process, cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kill(p)
	return s.explain(ctx, cause)
}

// kill needs s.mu.
func (s *supervisor) kill(p *process) {
	if s.current == p {
		_ = p.cmd.Process.Kill() // it may have ended already
		p.end()
		s.current = nil
	}
}

func (s *supervisor) explain(ctx context.Context, cause error) error {
	// The plugin can see the deadline pass a moment before ctx does, so the clock decides too.
	deadline, bounded := ctx.Deadline()
	switch {
	case bounded && !time.Now().Before(deadline), errors.Is(context.Cause(ctx), context.DeadlineExceeded):
		return fmt.Errorf("the plugin %s gave no answer in time, and is restarted: %w", s.plugin.Name, context.DeadlineExceeded)
	case ctx.Err() != nil:
		return ctx.Err()
	case status.Code(cause) == codes.Unimplemented:
		return s.violation(cause)
	default:
		return fmt.Errorf("the plugin %s has stopped, and is restarted; the log has its last output: %w", s.plugin.Name, cause)
	}
}

// violation returns the error for a response that no retry can make right.
func (s *supervisor) violation(cause error) error {
	return connector.Fatal.Mark(fmt.Errorf("the plugin %s does not follow the plugin protocol, which its author must fix: %w", s.plugin.Name, cause))
}

// end gives the process a moment to close its sink, and then kills it.
func (p *process) end() {
	if p.cmd.Process != nil {
		const grace = 3 * time.Second
		timer := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() })
		defer timer.Stop()
	}
	p.client.Kill()
	_ = os.RemoveAll(p.sockets)
}

func (s *supervisor) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.current != nil {
		s.current.end()
		s.current = nil
	}
	return nil
}

// An outputLog logs each line that a plugin prints.
type outputLog struct{ log *slog.Logger }

func (l outputLog) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			l.log.Info("the plugin says", "text", string(line))
		}
	}
	return len(text), nil
}
