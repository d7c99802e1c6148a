package caller

import (
	"math"

	"vecsink/connector"
)

// The config keys.
const (
	BatchSizeKey   = "embedding.batch.size"
	BatchTokensKey = "embedding.batch.tokens"
	ConcurrencyKey = "embedding.concurrency"
)

// Keys declares the keys that [New] reads.
var Keys = []connector.Key{
	{
		Name: BatchSizeKey, Type: connector.Int, Affects: connector.NoEffect, Check: connector.Between(1, 2048),
		Doc: "The maximum number of texts in a request. Unset: 256, or 32 for Ollama. If the service has a lower limit, it is detected.",
	},
	{
		Name: BatchTokensKey, Type: connector.Int, Affects: connector.NoEffect, Default: "100000", Check: connector.Between(1, math.MaxInt32),
		Doc: "The maximum number of tokens in a request to a service.",
	},
	{
		Name: ConcurrencyKey, Type: connector.Int, Affects: connector.NoEffect, Default: "4", Check: connector.Between(1, 256),
		Doc: "The maximum number of requests in flight for each task.",
	},
}
