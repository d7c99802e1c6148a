package sandbox

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"vecsink/internal/network/loopback"
)

// Listen binds a port on 127.0.0.1; zero means any free one. Its errors name
// the port and what wanted it, such as "the REST API".
func Listen(what string, port int) (net.Listener, error) {
	// Clients of "localhost" may try ::1 first, and would reach whoever has the port there.
	err := probe(net.JoinHostPort("::1", strconv.Itoa(port)))
	var listener net.Listener
	if !errors.Is(err, syscall.EADDRINUSE) {
		listener, err = net.Listen("tcp", localAddr(port))
	}
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %d, wanted for %s, is already in use: stop the program that has it (`lsof -i :%d` names it)", port, what, port)
	case err != nil:
		return nil, fmt.Errorf("cannot use port %d for %s: %w", port, what, err)
	}
	return listener, nil
}

// probe reports why addr cannot be listened on, if it cannot.
func probe(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	return listener.Close()
}

func localAddr(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// A localServer speaks HTTP/1 and unencrypted HTTP/2 to programs on this
// machine, and not to web pages.
type localServer struct {
	listener net.Listener
	server   *http.Server
	done     chan struct{}
}

func serveLocally(what string, port int, handler http.Handler) (*localServer, error) {
	listener, err := Listen(what, port)
	if err != nil {
		return nil, err
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	s := &localServer{
		listener: listener,
		server:   &http.Server{Handler: loopback.Guard(handler, nil), Protocols: &protocols, ReadHeaderTimeout: time.Minute},
		done:     make(chan struct{}),
	}
	go func() {
		defer close(s.done)
		_ = s.server.Serve(listener) // returns when closed
	}()
	return s, nil
}

func (s *localServer) addr() string { return s.listener.Addr().String() }

func (s *localServer) close() {
	_ = s.server.Close()
	<-s.done
}
