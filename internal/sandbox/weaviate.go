package sandbox

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	weaviateStartTimeout = 2 * time.Minute
	weaviateStopGrace    = 30 * time.Second
)

// WeaviateOptions configure [StartWeaviate].
type WeaviateOptions struct {
	// HTTPPort and GRPCPort are the loopback ports that need no credentials.
	// Zero means any free port.
	HTTPPort, GRPCPort int
	// Version is the release to run. Empty means [WeaviateVersion].
	Version string
	// Env holds NAME=value settings for the server, which override the sandbox's.
	Env []string
	// Progress receives reports on the first build of Weaviate. It may be nil.
	Progress io.Writer
}

// Weaviate is a real Weaviate server in a child process, with its data in a
// temporary folder. Its methods may be called from several goroutines.
type Weaviate struct {
	// URL and GRPCAddr lead through a proxy that adds APIKey. While the server
	// is stopped they answer 503 and Unavailable.
	URL, GRPCAddr string
	// DirectURL and DirectGRPCAddr are the server's own, and need APIKey.
	DirectURL, DirectGRPCAddr string
	APIKey                    string

	binary string
	dir    string
	env    []string
	ports  *PortBlock

	mu       sync.Mutex // guards the rest, and is held through a start or stop
	process  *Process   // nil while stopped
	cleanups []func()
	closed   bool
}

// StartWeaviate installs Weaviate if needed, starts it and returns when it is
// ready. ctx bounds only that; the server runs until Close.
func StartWeaviate(ctx context.Context, opts WeaviateOptions) (*Weaviate, error) {
	w := &Weaviate{APIKey: rand.Text()}
	err := w.prepare(ctx, opts)
	if err == nil {
		err = w.Start(ctx)
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// prepare binds the ports before the slow install, so that a clash shows at once.
func (w *Weaviate) prepare(ctx context.Context, opts WeaviateOptions) (err error) {
	w.ports, err = ReservePorts()
	if err != nil {
		return err
	}
	w.cleanups = append(w.cleanups, w.ports.Close)
	directHTTP := localAddr(w.ports.Port(httpPort))
	w.DirectURL, w.DirectGRPCAddr = "http://"+directHTTP, localAddr(w.ports.Port(grpcPort))

	httpFront, err := startFront("Weaviate's REST API", opts.HTTPPort, directHTTP, w.APIKey, false)
	if err != nil {
		return err
	}
	w.cleanups = append(w.cleanups, httpFront.close)
	grpcFront, err := startFront("Weaviate's gRPC API", opts.GRPCPort, w.DirectGRPCAddr, w.APIKey, true)
	if err != nil {
		return err
	}
	w.cleanups = append(w.cleanups, grpcFront.close)
	w.URL, w.GRPCAddr = "http://"+httpFront.addr(), grpcFront.addr()

	w.binary, err = InstallWeaviateVersion(ctx, cmp.Or(opts.Version, WeaviateVersion), opts.Progress)
	if err != nil {
		return err
	}
	w.dir, err = os.MkdirTemp("", "vecsink-weaviate-")
	if err != nil {
		return err
	}
	w.cleanups = append(w.cleanups, func() { _ = os.RemoveAll(w.dir) })
	w.env = append(weaviateEnv(w.dir, w.APIKey, w.ports), opts.Env...)
	return nil
}

// Start brings a stopped or crashed server back, with the same data and ports,
// and returns when it is ready. It does nothing to a running one.
func (w *Weaviate) Start(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed {
		return errors.New("start Weaviate: it has been closed")
	}
	if w.process != nil && w.awaitReady(ctx, w.process) == nil {
		return nil
	}
	if err := ctx.Err(); err != nil {
		return fmt.Errorf("start Weaviate: %w", err)
	}
	w.kill()

	log, err := os.Create(w.LogPath())
	if err != nil {
		return fmt.Errorf("start Weaviate: %w", err)
	}
	defer log.Close()
	cmd := exec.Command(w.binary, "--scheme", "http", "--host", "127.0.0.1", "--port", strconv.Itoa(w.ports.Port(httpPort)))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.dir, w.env, log, log
	w.process, err = StartProcess(cmd)
	if err != nil {
		return fmt.Errorf("start Weaviate (delete the file to have it built again): %w", err)
	}
	if err := w.awaitReady(ctx, w.process); err != nil {
		w.kill()
		if errors.Is(err, context.Canceled) {
			return fmt.Errorf("start Weaviate: %w", err)
		}
		return fmt.Errorf("start Weaviate: %w; its log ends:\n%s", err, LogTail(w.LogPath()))
	}
	return nil
}

func (w *Weaviate) awaitReady(ctx context.Context, process *Process) error {
	ctx, cancel := context.WithTimeoutCause(ctx, weaviateStartTimeout, fmt.Errorf("not ready after %s", weaviateStartTimeout))
	defer cancel()
	for !w.ready(ctx) {
		select {
		case <-process.Done():
			return fmt.Errorf("the server ended with %s", process.cmd.ProcessState)
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return ctx.Err()
			}
			return context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

func (w *Weaviate) ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, w.DirectURL+"/v1/.well-known/ready", http.NoBody)
	if err != nil {
		return false
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	reply, err := client.Do(request)
	if err != nil {
		return false
	}
	defer reply.Body.Close()
	return reply.StatusCode == http.StatusOK
}

// Stop shuts the server down gracefully, and keeps its data and ports for Start.
func (w *Weaviate) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process != nil {
		w.process.Stop(weaviateStopGrace)
		w.process = nil
	}
}

// Kill ends the server with SIGKILL, and keeps its data and ports for Start.
func (w *Weaviate) Kill() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kill()
}

// PID returns the server's process ID. It panics after Stop or Close, because
// any number it could return would be dangerous to send a signal to.
func (w *Weaviate) PID() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.process == nil {
		panic("sandbox: PID of a stopped Weaviate")
	}
	return w.process.PID()
}

// LogPath returns the file that holds the server's output since its last start.
func (w *Weaviate) LogPath() string { return filepath.Join(w.dir, "weaviate.log") }

// Close kills the server, frees the ports and removes the data. It is safe to call twice.
func (w *Weaviate) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.kill()
	for _, cleanup := range slices.Backward(w.cleanups) {
		cleanup()
	}
	w.cleanups, w.closed = nil, true
}

func (w *Weaviate) kill() {
	if w.process != nil {
		w.process.Kill()
		w.process = nil
	}
}
