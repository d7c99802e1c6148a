package cli

import (
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// tuneCollector sets Go's garbage collector up for a worker, except where GOGC or GOMEMLIMIT does.
func tuneCollector() {
	// A worker's live heap is small and turns over quickly. Collecting less often saves a tenth of its CPU for about 10 MB.
	const gcPercent = 150
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	// In a container the collector then works harder near the limit, instead of the worker being killed.
	_, _ = memlimit.Set() // there may be no limit
}
