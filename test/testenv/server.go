package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"vecsink/internal/sandbox"
)

// A Server is the process of a real server, which a test can stop or kill and then start
// again with the same data and ports. Only one goroutine may use it at a time.
type Server struct {
	name    string
	logPath string
	command func() *exec.Cmd
	ready   func() error
	// shutdown is the signal for an orderly stop.
	shutdown syscall.Signal
	// detachesChildren is set if its children leave its process group, as PostgreSQL's do.
	detachesChildren bool

	process *sandbox.Process // nil while it is stopped
}

// Start returns once the server is ready. It does nothing to one that runs.
func (s *Server) Start() error {
	if s.process != nil {
		return nil
	}
	log, err := os.Create(s.logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := s.command()
	cmd.Stdout, cmd.Stderr = log, log
	s.process, err = sandbox.StartProcess(cmd)
	if err != nil {
		return err
	}
	if err := s.awaitReady(); err != nil {
		s.Kill()
		return fmt.Errorf("start %s: %w; its log ends:\n%s", s.name, err, sandbox.LogTail(s.logPath))
	}
	return nil
}

func (s *Server) awaitReady() error {
	const limit = 10 * time.Minute
	timeout := time.After(limit)
	for {
		err := s.ready()
		if err == nil {
			return nil
		}
		select {
		case <-s.process.Done():
			return errors.Join(errors.New("the server exited"), s.process.Wait())
		case <-timeout:
			return fmt.Errorf("not ready after %s: %w", limit, err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop shuts the server down in good order, and kills it if that takes longer than [Timeout].
func (s *Server) Stop() {
	if s.process == nil {
		return
	}
	signal(s.process.PID(), s.shutdown)
	select {
	case <-s.process.Done():
		s.process = nil
	case <-time.After(Timeout):
		s.Kill()
	}
}

// Kill ends all of the server's processes with SIGKILL.
func (s *Server) Kill() {
	if s.process == nil {
		return
	}
	if s.detachesChildren {
		signal(s.process.PID(), syscall.SIGSTOP) // so that it starts no more of them
		for _, child := range childrenOf(s.process.PID()) {
			signal(child, syscall.SIGKILL)
		}
	}
	s.process.Kill()
	s.process = nil
}

func childrenOf(parent int) (children []int) {
	listed, _ := exec.Command("pgrep", "-P", strconv.Itoa(parent)).Output() // it fails if there are none
	for field := range strings.FieldsSeq(string(listed)) {
		if pid, err := strconv.Atoi(field); err == nil {
			children = append(children, pid)
		}
	}
	return children
}

func signal(pid int, s syscall.Signal) {
	if process, err := os.FindProcess(pid); err == nil {
		_ = process.Signal(s) // it fails only if the process has ended
	}
}
