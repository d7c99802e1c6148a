// Package converters turns the bytes of keys and values into record values.
package converters

import (
	"context"
	"fmt"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"

	"vecsink/connector"
	"vecsink/record"
)

// String reads a message as text.
var String = connector.Plugin[connector.Converter]{
	Class: "org.apache.kafka.connect.storage.StringConverter",
	Doc:   "Reads the bytes as text. A value read this way is stored in the property `text`.",
	Keys: []connector.Key{
		{Name: encodingKey, Type: connector.String, Default: "UTF-8", Doc: "The text's character set."},
	},
	New: newString,
}

// ByteArray leaves a message as bytes.
var ByteArray = connector.Plugin[connector.Converter]{
	Class: "org.apache.kafka.connect.converters.ByteArrayConverter",
	Doc:   "Leaves the bytes as they are. A value read this way is stored in the property `data`.",
	New:   func(connector.Config) (connector.Converter, error) { return byteArrayConverter{}, nil },
}

const encodingKey = "converter.encoding"

var (
	textSchema  = &record.Schema{Type: record.TypeString, Optional: true}
	bytesSchema = &record.Schema{Type: record.TypeBytes, Optional: true}
)

type stringConverter struct {
	// decoder is nil for UTF-8, whose invalid bytes are kept: replacing them would
	// give different keys one ID.
	decoder *encoding.Decoder
}

func newString(config connector.Config) (connector.Converter, error) {
	name := config.String(encodingKey)
	if charset, _ := htmlindex.Get(name); charset == unicode.UTF8 { // also knows Java's "UTF8"
		return stringConverter{}, nil
	}
	charset, _ := ianaindex.IANA.Encoding(name)
	if charset == nil {
		return nil, connector.Faultf(encodingKey, "%q is not a known character set; use a name such as UTF-8 or ISO-8859-1", name)
	}
	return stringConverter{charset.NewDecoder()}, nil
}

func (c stringConverter) Convert(_ context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	text := part.Of(m)
	if c.decoder != nil {
		var err error
		text, err = c.decoder.Bytes(text)
		if err != nil {
			return record.Value{}, fmt.Errorf("not text in the character set that %s names: %w", encodingKey, err)
		}
	}
	return record.String(record.Alias(text)).WithSchema(textSchema), nil
}

type byteArrayConverter struct{}

func (byteArrayConverter) Convert(_ context.Context, m *record.Message, part connector.Part) (record.Value, error) {
	return record.Bytes(part.Of(m)).WithSchema(bytesSchema), nil
}
