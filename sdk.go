// Package vecsink holds the source of the packages that a plugin is built on.
// The program is cmd/vecsink; to add to it, see packages connector and plugin.
package vecsink

import "embed"

// SDK is what `vecsink plugin new` copies into a new module, which so builds against
// exactly this version and needs no checkout. The last line is what those of the first import.
//
//go:embed LICENSE go.mod go.sum record/*.go connector/*.go connector/sinktest/*.go plugin/*.go internal/plugins/protocol/*.go
//go:embed internal/jsonvalue/*.go internal/limits/*.go internal/pipeline/rowcodec/*.go test/tcpproxy/*.go
var SDK embed.FS
