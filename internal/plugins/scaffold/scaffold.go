// Package scaffold writes the module that a new plugin starts from.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"vecsink"
	"vecsink/internal/plugins/archive"
)

//go:embed template
var templates embed.FS

// A Module is a plugin's names.
type Module struct{ Name, Class string }

const sdkFolder = "third_party/vecsink"

// Write makes the folder, which must be missing or empty, and names the plugin after it.
func Write(folder string) (Module, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return Module{}, err
	}
	m := Module{Name: filepath.Base(folder)}
	if err := archive.CheckName(m.Name); err != nil {
		return m, err
	}
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		return m, fmt.Errorf("%s is not empty; choose a new folder", folder)
	}
	for word := range strings.FieldsFuncSeq(strings.TrimSuffix(m.Name, "-sink"), func(c rune) bool { return c == '-' }) {
		m.Class += strings.ToUpper(word[:1]) + word[1:]
	}
	m.Class += "SinkConnector"

	files, err := m.files()
	for path, content := range files {
		path = filepath.Join(folder, path)
		if err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
		if err == nil {
			err = os.WriteFile(path, content, 0o644)
		}
	}
	return m, err
}

func (m Module) files() (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(vecsink.SDK, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasSuffix(path, "_test.go") {
			files[sdkFolder+"/"+path], err = vecsink.SDK.ReadFile(path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	// With all of the SDK's requirements the module builds as it is. `go mod tidy` trims them.
	files["go.sum"] = files[sdkFolder+"/go.sum"]
	_, requirements, _ := bytes.Cut(files[sdkFolder+"/go.mod"], []byte("\n"))
	files["go.mod"] = fmt.Appendf(nil, "module example.com/%s\n%s\nrequire vecsink v0.0.0\n\nreplace vecsink => ./%s\n", m.Name, requirements, sdkFolder)

	for _, t := range template.Must(template.ParseFS(templates, "template/*")).Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, m); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = text.Bytes()
	}
	return files, nil
}
