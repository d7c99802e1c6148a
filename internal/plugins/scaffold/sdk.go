package scaffold

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"vecsink"
)

// sdkFolder is where a plugin's module has its copy of the SDK.
const sdkFolder = "third_party/vecsink"

// sdkModules are those that the SDK needs to build, directly or not. Their versions come from vecsink's own go.mod.
var sdkModules = []string{
	"github.com/fatih/color",
	"github.com/go-faster/errors",
	"github.com/go-faster/jx",
	"github.com/golang/protobuf",
	"github.com/google/uuid",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"github.com/segmentio/asm",
	"github.com/stretchr/testify",
	"go.yaml.in/yaml/v3",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

// sdkFiles returns the SDK as a module of its own, without its tests.
func sdkFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(vecsink.SDK, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || path == "go.sum" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		files[path], err = vecsink.SDK.ReadFile(path)
		return err
	})
	if err != nil {
		return nil, err
	}
	files["go.mod"], err = goMod("vecsink", "")
	return files, err
}

// moduleFiles returns the go.mod and go.sum of a plugin's module. `go mod tidy` drops the checksums that it does not need.
func moduleFiles(path string) (map[string][]byte, error) {
	mod, err := goMod(path, " // indirect")
	if err != nil {
		return nil, err
	}
	mod = fmt.Appendf(mod, "\nrequire vecsink v0.0.0\n\nreplace vecsink => ./%s\n", sdkFolder)
	sum, err := vecsink.SDK.ReadFile("go.sum")
	return map[string][]byte{"go.mod": mod, "go.sum": sum}, err
}

// goMod returns a go.mod that requires sdkModules, each followed by the comment.
func goMod(path, comment string) ([]byte, error) {
	text, err := vecsink.SDK.ReadFile("go.mod")
	if err != nil {
		return nil, err
	}
	own, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	var lines []string
	for _, required := range own.Require {
		if slices.Contains(sdkModules, required.Mod.Path) {
			lines = append(lines, fmt.Sprintf("\t%s %s%s\n", required.Mod.Path, required.Mod.Version, comment))
		}
	}
	slices.Sort(lines)
	return fmt.Appendf(nil, "module %s\n\ngo %s\n\nrequire (\n%s)\n", path, own.Go.Version, strings.Join(lines, "")), nil
}
