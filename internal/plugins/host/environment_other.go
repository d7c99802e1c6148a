//go:build !linux

package host

func hideEnvironment() {}
