// Package vecsink holds the source of the packages that a plugin is built on.
// The program is cmd/vecsink; to add to it, see packages connector and plugin.
package vecsink

import "embed"

// SDK has the packages record, connector and plugin, which import nothing else of vecsink. `vecsink plugin new`
// copies them into a new module, which so builds against exactly this version and needs no checkout.
//
//go:embed LICENSE go.mod go.sum record/*.go connector/*.go connector/sinktest/*.go plugin/*.go plugin/protocol/*.go plugin/protocol/*.proto
var SDK embed.FS
