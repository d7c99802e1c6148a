package weaviate

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"vecsink/connector"
)

// A version is a Weaviate release: major, minor and patch. The zero value is an unknown one.
type version [3]int

// The first release that has each of these.
var (
	oldestSupported  = version{1, 25, 0}
	tenantStatus     = version{1, 28, 0} // GET on one tenant
	timeBasedDeletes = version{1, 28, 0}
	multiVectors     = version{1, 29, 0}
	addedVectors     = version{1, 31, 0} // to a collection that exists
	defaultIndexType = version{1, 37, 5} // for named vectors
)

func parseVersion(text string) version {
	var v version
	if _, err := fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return version{}
	}
	return v
}

func (v version) String() string { return fmt.Sprintf("%d.%d.%d", v[0], v[1], v[2]) }

// has reports whether v is that release or a later one. An unknown version has everything.
func (v version) has(first version) bool {
	return v == version{} || slices.Compare(v[:], first[:]) >= 0
}

// tooOld returns the fatal error for something that needs a later release than v.
func (v version) tooOld(first version, what, wayOut string) error {
	return connector.Fatal.Mark(fmt.Errorf("%s needs Weaviate %s or later, and the server is %s; %s", what, first, v, wayOut))
}

// batchLevel returns the consistency level to send with a batch, or "" for the server's default, QUORUM. Up to
// 1.29, any explicit level makes even a single node use the replication path, which refuses objects without a
// vector.
func (c *client) batchLevel() string {
	if c.consistency == "QUORUM" && !c.version.has(version{1, 30, 0}) {
		return ""
	}
	return c.consistency
}

// readVersion reads the server's version, which also proves that it can be reached. It refuses one that is too
// old.
func (c *client) readVersion(ctx context.Context) error {
	var meta struct{ Version string }
	if err := c.call(ctx, http.MethodGet, c.endpoint(nil, "meta"), nil, &meta); err != nil {
		return fmt.Errorf("connecting to %s: %w", urlKey, err)
	}
	c.version = parseVersion(meta.Version)
	if !c.version.has(oldestSupported) {
		return c.version.tooOld(oldestSupported, "vecsink", "upgrade it")
	}
	return nil
}
