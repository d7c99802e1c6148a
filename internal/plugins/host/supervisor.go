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

	"vecsink/connector"
	"vecsink/internal/plugins/protocol"
	"vecsink/record"
)

// A supervisor keeps one process of a plugin running and open. The errors of a lost
// process are transient, so the task sends its batches again, to the next.
type supervisor struct {
	plugin *installed
	host   *connector.Host
	values map[string]string

	mu      sync.Mutex // held while a process starts and opens
	current *process   // nil if there is none
	closed  bool
}

type process struct {
	*protocol.Caller
	client  *goplugin.Client
	cmd     *exec.Cmd
	sockets string // a private folder
	opened  bool
}

// patience bounds the calls whose context has no deadline.
const patience = 2 * time.Minute

// call returns the reply, or else its error.
func (s *supervisor) call(ctx context.Context, request *protocol.Request) (*protocol.Reply, error) {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	p, err := s.ready(ctx)
	if err != nil || request.Method == protocol.Open {
		return nil, err
	}
	reply, err := p.Call(ctx, request)
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		return nil, s.lose(ctx, p, err)
	}
	return reply, reply.Err
}

func (s *supervisor) ready(ctx context.Context) (_ *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("the sink is closed")
	}
	if s.current == nil {
		s.current, err = s.start()
		if err != nil {
			return nil, fmt.Errorf("starting the plugin %s: %w", s.plugin.Name, err)
		}
	}
	p := s.current
	if p.opened {
		return p, nil
	}
	request := &protocol.Request{Method: protocol.Open, Connector: s.host.Connector, DryRun: s.host.DryRun}
	for key, value := range s.values {
		request.Config = append(request.Config, record.Field{Name: key, Value: record.String(value)})
	}
	reply, err := p.Call(ctx, request)
	if err != nil {
		return nil, s.lose(ctx, p, err)
	}
	p.opened = reply.Err == nil
	return p, reply.Err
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
	output := lines{s.host.Log.With("plugin", s.plugin.Name)}
	var socket net.Addr
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return s.host.Fence.Dial(ctx, socket.Network(), socket.String())
	}
	p.client = goplugin.NewClient(&goplugin.ClientConfig{
		HandshakeConfig: protocol.Handshake, Plugins: protocol.Plugins(nil), AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		Cmd: p.cmd, SkipHostEnv: true, Logger: hclog.NewNullLogger(), Stderr: output, SyncStdout: output, SyncStderr: output,
		GRPCDialOptions: []grpc.DialOption{grpc.WithContextDialer(dial), grpc.WithWriteBufferSize(protocol.BufferBytes)},
	})
	socket, err = p.client.Start()
	if err == nil {
		p.Caller, err = protocol.Connect(p.client)
	}
	if err != nil {
		p.end()
		return nil, err
	}
	s.host.Log.Info("started the plugin", "plugin", s.plugin.Name, "version", s.plugin.Version, "pid", p.cmd.Process.Pid)
	return p, nil
}

// lose needs s.mu. It kills a process that gave no answer, so that nothing it was doing
// can reach the store after the retry.
func (s *supervisor) lose(ctx context.Context, p *process, cause error) error {
	if s.current == p {
		_ = p.cmd.Process.Kill() // it may have ended already
		p.end()
		s.current = nil
	}
	if deadline, _ := ctx.Deadline(); !time.Now().Before(deadline) {
		return fmt.Errorf("the plugin %s gave no answer in time, and is restarted: %w", s.plugin.Name, context.DeadlineExceeded)
	} else if ctx.Err() != nil {
		return ctx.Err()
	}
	return fmt.Errorf("the plugin %s has stopped, and is restarted; the log has its last words: %w", s.plugin.Name, cause)
}

// end gives the process a moment to close its sink, and then kills it.
func (p *process) end() {
	if p.cmd.Process != nil {
		const grace = 3 * time.Second
		defer time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }).Stop()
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

// lines logs what a plugin prints.
type lines struct{ log *slog.Logger }

func (l lines) Write(text []byte) (int, error) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 {
			l.log.Info("the plugin says", "text", string(line))
		}
	}
	return len(text), nil
}
