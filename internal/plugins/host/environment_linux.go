package host

import "golang.org/x/sys/unix"

// hideEnvironment keeps a plugin, which runs as the same user, from reading the worker's
// variables and memory through /proc. It does not stop root.
func hideEnvironment() { _ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0) }
