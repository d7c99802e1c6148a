package testenv

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The types of record in the log of Weaviate's HNSW index that matter here.
const (
	addNode      = 0
	replaceLinks = 3
	addLinks     = 10
)

// hnswRecordSizes holds the size of a record by its type. Those with a list of links have eight more bytes for each.
var hnswRecordSizes = [...]int{11, 11, 19, 13, 9, 9, 9, 9, 1, 11, 13}

// HalfLinkNode damages a killed server as a kill does by chance. It cuts the log of the collection's HNSW
// index where a node has its links in the upper layers and none in the lowest. Of the last few nodes it
// takes the one that reaches highest, at which the most searches then end. The nodes after it are lost.
func (s *Store) HalfLinkNode(t testing.TB, collection string, amongLast int) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(filepath.Dir(s.LogPath()), "data", strings.ToLower(collection), "*", "*.hnsw.commitlog.d", "*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	newest := paths[len(paths)-1]
	log, err := os.ReadFile(newest)
	require.NoError(t, err)

	nodes := linkedNodes(log)
	var chosen hnswNode
	for _, node := range nodes[max(0, len(nodes)-amongLast):] {
		if node.level >= chosen.level {
			chosen = node
		}
	}
	require.Positive(t, chosen.level, "none of the last %d nodes is in an upper layer", amongLast)
	require.NoError(t, os.Truncate(newest, int64(chosen.linkedAt)))
}

type hnswNode struct {
	level    uint16
	linkedAt int // where in the log it gets its links in the lowest layer
}

func linkedNodes(log []byte) (nodes []hnswNode) {
	const longestHead = 13 // a type, a node, a level and the number of links
	levels := map[uint64]uint16{}
	for at := 0; at+longestHead <= len(log); {
		kind, id, level := log[at], binary.LittleEndian.Uint64(log[at+1:]), binary.LittleEndian.Uint16(log[at+9:])
		if kind == addNode {
			levels[id] = level
		}
		if kind == replaceLinks && level == 0 {
			nodes = append(nodes, hnswNode{levels[id], at})
		}
		size := hnswRecordSizes[kind]
		if kind == replaceLinks || kind == addLinks {
			size += 8 * int(binary.LittleEndian.Uint16(log[at+11:]))
		}
		at += size
	}
	return nodes
}
