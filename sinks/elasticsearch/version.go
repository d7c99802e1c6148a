package elasticsearch

import (
	"fmt"
	"strings"

	"golang.org/x/mod/semver"

	"vecsink/connector"
)

// A serverVersion is the version that a server reports. The zero value is an unknown version, which passes
// every check.
type serverVersion struct {
	openSearch bool
	number     string
}

func newServerVersion(openSearch bool, number string) serverVersion {
	number, _, _ = strings.Cut(number, "-")
	// In its compatibility mode, OpenSearch gives the number of Elasticsearch 7.10.
	if !semver.IsValid("v"+number) || openSearch && strings.HasPrefix(number, "7.") {
		return serverVersion{}
	}
	return serverVersion{openSearch, number}
}

func (v serverVersion) isBefore(number string) bool {
	return v.number != "" && semver.Compare("v"+v.number, "v"+number) < 0
}

// derivesSource reports whether the server rebuilds vectors from its graph's files, unless it is told not to.
func (v serverVersion) derivesSource() bool { return v.openSearch && !v.isBefore("3.0") }

// A feature has the oldest version of each server that offers it.
type feature struct{ name, elasticsearch, openSearch string }

var (
	writing          = feature{"vecsink", "7.0", "1.0"}
	storingVectors   = feature{"creating a vector field", "8.0", "2.2"}
	searchingVectors = feature{"searching by vector", "8.4", "1.0"}
)

func (v serverVersion) check(f feature) error {
	product, oldest := "Elasticsearch", f.elasticsearch
	if v.openSearch {
		product, oldest = "OpenSearch", f.openSearch
	}
	if v.isBefore(oldest) {
		return connector.Fatal.Mark(fmt.Errorf("%s needs %s %s or later, and the server is %s; upgrade it", f.name, product, oldest, v.number))
	}
	return nil
}
