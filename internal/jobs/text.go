package jobs

import (
	"encoding/hex"
	"fmt"
	"strings"
	"unicode/utf8"

	"vecsink/internal/pipeline"
	"vecsink/internal/pipeline/wholerow"
	"vecsink/record"
)

// A Masker hides a config's secrets in what a job shows.
type Masker interface {
	// Mask returns a message without any of the secrets.
	Mask(text string) string

	// MaskData is for text that comes from records. It hides only the secrets that the config can put
	// into records. Hiding passwords too would tell whoever chooses the records which guess is right.
	MaskData(text string) string

	// Redact returns an error of the same class without the secrets, or nil for nil.
	Redact(err error) error
}

// Excerpt returns the start of a record's key or value, as masked text.
func Excerpt(m Masker, data []byte) string {
	const maxBinaryBytes = 32
	if !utf8.Valid(data) {
		return fmt.Sprintf("(%d bytes) %s", len(data), hex.EncodeToString(data[:min(len(data), maxBinaryBytes)]))
	}
	return Shorten(record.Alias(data), m.MaskData)
}

// Reason returns why a record is bad, as masked text without the record's position.
func Reason(m Masker, err error) string {
	_, cause := pipeline.Cause(err)
	return Shorten(cause.Error(), m.Mask)
}

// Shorten masks text and cuts it to a length that can be shown. It masks well past the cut first,
// as the start of a secret that was cut in two would no longer be recognized.
func Shorten(text string, mask func(string) string) string {
	const maxBytes = 1000
	text = mask(text[:min(len(text), 4*maxBytes)])
	if len(text) > maxBytes {
		text = text[:maxBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

// Origin returns a record's position as topic/partition@offset.
func Origin(topic string, partition int32, offset int64) string {
	return fmt.Sprintf("%s/%d@%d", topic, partition, offset)
}

// RowReason says why a change event gives no document. It returns "" for an event that goes on to the transforms.
func RowReason(outcome wholerow.Outcome) string {
	switch outcome {
	case wholerow.Superseded:
		return "it leaves out a column whose value is not known, and a later record replaces its row"
	case wholerow.Truncate:
		return "it is a truncate, which deletes its table's earlier rows"
	default:
		return ""
	}
}
