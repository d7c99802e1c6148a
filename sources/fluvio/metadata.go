package fluvio

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"vecsink/internal/fluvio/wire"
)

// The SC's objects have no lengths, so every field must be read to find the next object.

type partition struct {
	topic string
	index int32
}

func (p partition) String() string { return fmt.Sprintf("topic %s, partition %d", p.topic, p.index) }

func (p partition) compare(other partition) int {
	return cmp.Or(cmp.Compare(p.topic, other.topic), cmp.Compare(p.index, other.index))
}

// offsetsPartition is the one whose leader keeps every consumer's offsets.
var offsetsPartition = partition{"consumer-offset", 0}

// readPartitions adds each partition's leader. Those that are being deleted are left out.
func readPartitions(r *wire.Reader, leaders map[partition]int32) {
	const replicaStatus = 4 + 8 + 8
	for range r.Items {
		name, leader := r.String(), r.Int32()
		skipPartitionSpec(r)
		r.Take(1 + replicaStatus + 4) // resolution, leader, live replicas
		r.Take(replicaStatus * int(r.Int32()))
		r.Int64() // size
		deleting := r.Bool()
		r.Int64() // base offset

		dash := strings.LastIndexByte(name, '-')
		if index, err := strconv.ParseUint(name[dash+1:], 10, 31); err != nil || dash < 1 {
			r.Fail(wire.ErrGarbled)
		} else if !deleting {
			leaders[partition{name[:dash], int32(index)}] = leader
		}
	}
}

// skipPartitionSpec passes what follows the leader.
func skipPartitionSpec(r *wire.Reader) {
	optional := func(size int) {
		if r.Bool() {
			r.Take(size)
		}
	}
	text := func(count int) {
		for range count {
			r.Take(int(r.Int16()))
		}
	}
	r.Take(4 * int(r.Int32())) // replicas
	optional(1 + 4)            // cleanup policy
	if r.Bool() {              // storage
		optional(4)
		optional(8)
	}
	r.Int8()      // compression
	if r.Bool() { // deduplication
		r.Int64()
		optional(8 + 4)
		text(1)
		text(2 * int(uint16(r.Int16())))
	}
	r.Bool()      // system
	if r.Bool() { // mirror
		remote := r.Int8() == 0
		text(2)
		if remote {
			r.Int32()
			text(1)
		}
		r.Bool()
	}
}

type spu struct{ name, address string }

func readSPUs(r *wire.Reader, local bool) map[int32]spu {
	join := func(port int16, host string) string { return net.JoinHostPort(host, strconv.Itoa(int(uint16(port)))) }
	endpoint := func() string {
		address := join(r.Int16(), r.String())
		r.Int8() // encryption
		return address
	}
	spus := map[int32]spu{}
	for range r.Items {
		s, id := spu{name: r.String()}, r.Int32()
		r.Int8() // type
		port := r.Int16()
		for range r.Items {
			s.address = cmp.Or(s.address, join(port, cmp.Or(r.OptionalString(), r.OptionalString())))
		}
		r.Int8()           // encryption
		endpoint()         // private
		r.OptionalString() // rack
		if r.Bool() {
			if address := endpoint(); local {
				s.address = address
			}
		}
		r.Int8() // status
		spus[id] = s
	}
	return spus
}
