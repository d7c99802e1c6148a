// Install builds the sandbox's Weaviate ahead of its first use. Left to the
// tests, that build would count against their timeouts and starve those that run
// beside it. Its arguments name further releases to build.
package main

import (
	"context"
	"log"
	"os"

	"vecsink/internal/sandbox"
)

func main() {
	for _, version := range append([]string{sandbox.WeaviateVersion}, os.Args[1:]...) {
		if _, err := sandbox.InstallWeaviateVersion(context.Background(), version, os.Stderr); err != nil {
			log.Fatal(err)
		}
	}
}
