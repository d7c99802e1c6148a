// Package propfile reads Java properties files.
package propfile

import (
	"bytes"

	"github.com/magiconair/properties"
)

// Parse reads UTF-8 properties, and leaves ${...} as it is written.
func Parse(data []byte) (map[string]string, error) {
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	p, err := loader.LoadBytes(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil {
		return nil, err
	}
	return p.Map(), nil
}
