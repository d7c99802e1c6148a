// Package scaffold writes the module that a new plugin starts from, and upgrades the copy of the SDK in it.
package scaffold

import (
	"bytes"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"vecsink/internal/plugins/archive"
)

//go:embed template
var templates embed.FS

// A Module is a plugin's names.
type Module struct{ Name, Class string }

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
	if err != nil {
		return m, err
	}
	return m, writeFiles(folder, files)
}

// files returns the module's files by their paths.
func (m Module) files() (map[string][]byte, error) {
	sdk, err := sdkFiles()
	if err != nil {
		return nil, err
	}
	files, err := moduleFiles("example.com/" + m.Name)
	if err != nil {
		return nil, err
	}
	for path, content := range sdk {
		files[sdkFolder+"/"+path] = content
	}
	for _, t := range template.Must(template.ParseFS(templates, "template/*")).Templates() {
		var text bytes.Buffer
		if err := t.Execute(&text, m); err != nil {
			return nil, err
		}
		files[strings.TrimSuffix(t.Name(), ".tmpl")] = text.Bytes()
	}
	return files, nil
}

func writeFiles(folder string, files map[string][]byte) error {
	for path, content := range files {
		path = filepath.Join(folder, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
