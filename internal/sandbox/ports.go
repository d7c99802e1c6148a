package sandbox

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
)

const (
	// Blocks lie below the ports that Linux and macOS give to outgoing
	// connections, one of which could otherwise take a stopped server's port.
	firstBlockPort = 20000
	blockCount     = 1500
	blockSize      = 8
)

// A PortBlock is eight neighbouring ports for a child process, which has to be
// told its ports and cannot be handed open listeners. The last one is held, so
// that no other sandbox picks the block; the first seven are free.
type PortBlock struct {
	first int
	held  io.Closer
}

// ReservePorts finds an unused block. It stays reserved until Close.
func ReservePorts() (*PortBlock, error) {
	var err error
	for range 100 {
		block := &PortBlock{first: firstBlockPort + blockSize*rand.IntN(blockCount)}
		err = block.reserve()
		if err == nil {
			return block, nil
		}
	}
	return nil, fmt.Errorf("find %d free ports: %w", blockSize, err)
}

func (b *PortBlock) reserve() (err error) {
	b.held, err = holdPort(b.Port(blockSize - 1))
	if err != nil {
		return err
	}
	for i := range blockSize - 1 {
		if err := probe(":" + strconv.Itoa(b.Port(i))); err != nil {
			b.Close()
			return err
		}
	}
	return nil
}

// Port returns the block's i-th port, counted from zero.
func (b *PortBlock) Port(i int) int { return b.first + i }

// Close gives the block up.
func (b *PortBlock) Close() { _ = b.held.Close() }
