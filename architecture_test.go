package vecsink

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A table has the row of each folder that docs/architecture.md lists, counted from the top.
type table map[string]int

func readTable(t *testing.T) table {
	text, err := os.ReadFile("docs/architecture.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(text), "## Packages")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := table{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `[^|]*").FindAllString(section, -1) {
		for _, name := range regexp.MustCompile("`([^`]+)`").FindAllStringSubmatch(cell, -1) {
			rows[strings.TrimSuffix(name[1], "/*")] = row
		}
	}
	return rows
}

// rowOf goes by the nearest folder that is listed.
func (rows table) rowOf(t *testing.T, pkg string) int {
	for dir := pkg; dir != "."; dir = path.Dir(dir) {
		if row, listed := rows[dir]; listed {
			return row
		}
	}
	require.Failf(t, "a package has no row", "add %s to docs/architecture.md", pkg)
	return 0
}

func isForTests(pkg string) bool {
	return strings.HasSuffix(pkg, "test") || strings.HasPrefix(pkg, "test/")
}

// productImports returns what each package imports outside its tests, under any build tags.
func productImports(t *testing.T) map[string][]string {
	imports := map[string][]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (name != "." && entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "examples" || isForTests(name)):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		for _, spec := range file.Imports {
			imports[path.Dir(name)] = append(imports[path.Dir(name)], strings.Trim(spec.Path.Value, `"`))
		}
		return nil
	}))
	return imports
}

func TestImportsPointDownTheTable(t *testing.T) {
	rows, imports := readTable(t), productImports(t)
	require.Contains(t, imports["internal/delivery"], "vecsink/connector")
	for from, all := range imports {
		for _, imported := range all {
			to, ours := strings.CutPrefix(imported, "vecsink/")
			if !ours {
				continue
			}
			assert.LessOrEqual(t, rows.rowOf(t, from), rows.rowOf(t, to), "%s imports %s, which is above it", from, to)
			assert.False(t, isForTests(to), "%s imports %s, which is for tests", from, to)
			if strings.HasPrefix(from, "sinks/") && strings.HasPrefix(to, "sinks/") {
				assert.True(t, strings.HasPrefix(to, "sinks/internal/") || strings.HasPrefix(to, from+"/"), "%s imports the sink %s", from, to)
			}
		}
	}
}

func TestSaramaStaysInTheKafkaPackages(t *testing.T) {
	const sarama = "github.com/IBM/sarama"
	imports := productImports(t)
	require.Contains(t, imports["sources/kafka"], sarama)
	for from, all := range imports {
		if slices.Contains(all, sarama) {
			assert.Regexp(t, "^(internal|sources|sinks)/kafka(/|$)", from)
		}
	}
}
