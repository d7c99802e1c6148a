//go:build unix

package sandbox

import (
	"io"
	"os"
	"os/exec"
	"syscall"
)

// joinGroup makes cmd start in the process group of leader, or in a new one if
// leader is zero.
func joinGroup(cmd *exec.Cmd, leader int) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: leader}
}

// holdPort binds a TCP port on every interface without listening on it. Nobody
// else can then serve there, and connections to it are refused.
func holdPort(port int) (io.Closer, error) {
	// A child forked before the socket is marked close-on-exec would keep the port.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	var addr syscall.Sockaddr = &syscall.SockaddrInet6{Port: port}
	fd, err := syscall.Socket(syscall.AF_INET6, syscall.SOCK_STREAM, 0)
	if err == nil {
		_ = syscall.SetsockoptInt(fd, syscall.IPPROTO_IPV6, syscall.IPV6_V6ONLY, 0) // as Go's listeners do
	} else {
		addr = &syscall.SockaddrInet4{Port: port}
		fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
		if err != nil {
			return nil, os.NewSyscallError("socket", err)
		}
	}
	syscall.CloseOnExec(fd)
	if err := syscall.Bind(fd, addr); err != nil {
		_ = syscall.Close(fd)
		return nil, os.NewSyscallError("bind", err)
	}
	return os.NewFile(uintptr(fd), "held port"), nil
}
