//go:build full

package testenv

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"vecsink/internal/files/cache"
)

// Conda returns the folder of an environment with these conda-forge packages, such as
// "pgvector=0.8.1". micromamba installs them into the cache folder on first use.
func Conda(packages ...string) (string, error) {
	dir, err := cache.Dir()
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf("conda-%.6x", sha256.Sum256([]byte(strings.Join(packages, " "))))
	return cache.Entry(context.Background(), name, nil, func(scratch string) (string, error) {
		prefix := filepath.Join(scratch, "env")
		return prefix, micromamba(prefix, packages, "--relocate-prefix", filepath.Join(dir, name))
	})
}

func micromamba(prefix string, packages []string, flags ...string) error {
	create := []string{"create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix", prefix}
	if err := runInstaller("", "micromamba", slices.Concat(create, flags, packages)...); err != nil {
		return fmt.Errorf("installing %v with micromamba (https://mamba.readthedocs.io): %w", packages, err)
	}
	return nil
}
