package embedder

import (
	"math"
	"slices"

	"vecsink/connector"
	"vecsink/internal/embedding/caller"
	"vecsink/internal/embedding/chunker"
	"vecsink/internal/embedding/provider"
)

const cacheBytesKey = "embedding.cache.bytes"

var cacheKeys = []connector.Key{{
	Name: cacheBytesKey, Type: connector.Long, Affects: connector.NoEffect, Default: "1073741824", Check: connector.Between(0, math.MaxInt64),
	Doc: "The size of the connector's vector cache on each worker's disk, which saves a replay from embedding again. 0 turns it off.",
}}

// Keys declares the keys that [New] reads.
var Keys = slices.Concat(provider.Keys, caller.Keys, cacheKeys, chunker.Keys)
