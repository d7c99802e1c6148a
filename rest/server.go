// Package rest serves Kafka Connect's REST API.
package rest

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"vecsink/internal/worker"
	"vecsink/rest/console"
)

// A Server holds the API's bound listeners.
type Server struct {
	config    Config
	listeners []net.Listener
}

// Listen binds the configured addresses, so that a clash shows before anything else starts.
func Listen(config Config) (*Server, error) {
	s := &Server{config: config}
	for _, l := range config.listeners {
		bound, err := l.bind()
		if err != nil {
			s.Close()
			return nil, err
		}
		s.listeners = append(s.listeners, bound)
	}
	return s, nil
}

func (l listener) bind() (bound net.Listener, err error) {
	var secured *tls.Config
	if l.https != nil {
		secured, err = l.https.load()
		if err != nil {
			return nil, err
		}
	}
	bound, err = net.Listen("tcp", l.Host)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("port %s, for the REST API, is in use; stop what holds it, or choose another", l.Port())
	case err != nil:
		return nil, fmt.Errorf("%s: %w", listenersKey, err)
	case secured != nil:
		return tls.NewListener(bound, secured), nil
	default:
		return bound, nil
	}
}

// Close frees the ports. It is safe after Serve.
func (s *Server) Close() {
	for _, listener := range s.listeners {
		_ = listener.Close() // fails only when repeated
	}
}

// WorkerID returns the worker's advertised host:port.
func (s *Server) WorkerID() string {
	return s.config.workerID(s.listeners[s.config.advertised()].Addr().(*net.TCPAddr))
}

// URL returns the first listener's address.
func (s *Server) URL() string { return s.url(0) }

func (s *Server) url(i int) string {
	return s.config.listeners[i].Scheme + "://" + s.listeners[i].Addr().String()
}

// Serve answers for w until ctx ends.
func (s *Server) Serve(ctx context.Context, w *worker.Worker) error {
	log := w.Loggers.Named("vecsink.rest", w.Compiler.Config.Redact)
	routes := console.Beside(newAPI(w, s.config.own.Bool(revealKey), log).routes())
	for _, warning := range s.config.warnings {
		log.Warn(warning)
	}
	servers, ctx := errgroup.WithContext(ctx)
	for i, listener := range s.listeners {
		server := &http.Server{
			Handler:           s.config.guard(s.config.listeners[i], routes),
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       requestTimeout,
			IdleTimeout:       2 * time.Minute,
			ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		}
		if s.config.listeners[i].api {
			log.Info("serving the REST API", "url", s.url(i), "console", s.url(i)+console.Path)
		} else {
			log.Info("serving /admin", "url", s.url(i))
		}
		servers.Go(func() error {
			if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				return err
			}
			return nil
		})
		servers.Go(func() error {
			<-ctx.Done()
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
			defer cancel()
			if server.Shutdown(grace) != nil {
				return server.Close()
			}
			return nil
		})
	}
	return servers.Wait()
}
