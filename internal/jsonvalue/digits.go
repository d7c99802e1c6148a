package jsonvalue

import (
	"bytes"
	"fmt"

	"vecsink/record"
)

var errTooManyDigits = fmt.Errorf("a number has more digits than the limit of %d; send it as text", record.MaxDecimalDigits)

func hasTooManyDigits(literal []byte) bool {
	if len(literal) <= record.MaxDecimalDigits {
		return false
	}
	digits := 0
	for _, c := range literal {
		if '0' <= c && c <= '9' {
			digits++
		}
	}
	return digits > record.MaxDecimalDigits
}

// hasOnlyShortItems reports whether a list of numbers is sure to keep to the limit on digits. A longer
// number would fill one of these stretches, so a vector costs only a few checks.
func hasOnlyShortItems(list []byte) bool {
	const stretch = record.MaxDecimalDigits / 2
	for ; len(list) >= stretch; list = list[stretch:] {
		if bytes.IndexByte(list[:stretch], ',') < 0 {
			return false
		}
	}
	return true
}
