package debezium

import (
	"bytes"
	"slices"
	"strings"

	"vecsink/record"
)

// Without schemas, two kinds of value in Debezium's rows look exactly like others:
//
//   - A timestamp without a zone is a number, in a unit that depends on its column's precision.
//     One from early 1970 in microseconds equals a recent one in milliseconds.
//   - A decimal is base64 text, and that of a few negative ones is all digits, such as "1234".
//
// Such values are marked, so that a sink refuses them for a column of dates or numbers. Any other column takes them as they are.

// AssumeKey is the connector's key for [Assumptions], and the constants after it are its items.
const (
	AssumeKey = "schemaless.assume"

	RecentTimestamps = "recent-timestamps"
	StringDecimals   = "string-decimals"
)

// Assumptions are what the user has said of rows without schemas. Each rules out one of the two kinds.
type Assumptions struct{ RecentTimestamps, StringDecimals bool }

// MarkAmbiguous marks those of a row's values that have no schema and two readings. database may be "".
func (a Assumptions) MarkAmbiguous(row []record.Field, database string) {
	for i := range row {
		if v := &row[i].Value; v.Schema() == nil {
			*v = a.mark(*v, database)
		}
	}
}

func (a Assumptions) mark(v record.Value, database string) record.Value {
	switch v.Kind() {
	case record.KindInt:
		if !a.RecentTimestamps && hasSeveralUnits(v.Int(), database) {
			return v.MarkAmbiguous()
		}
	case record.KindString:
		if !a.StringDecimals && isBase64AndNumber(v.Str()) {
			return v.MarkAmbiguous()
		}
	case record.KindList:
		if v.IsPacked() && (a.RecentTimestamps || !hasLongInteger(v.NumberText())) {
			return v // a vector stays packed
		}
		items := v.Items()
		for i := range items {
			items[i] = a.mark(items[i], database)
		}
		return record.List(items)
	}
	return v
}

const (
	// smallestTime is the magnitude below which no sink takes a bare number for a time.
	smallestTime = 10_000_000
	// micros1980 is the start of 1980, from which on sinks read a bare number in whichever unit makes it a recent time.
	micros1980 = 315_532_800_000_000
)

// hasSeveralUnits reports whether n, as a timestamp, is before 1980 in the finest unit that the database's connector uses by default.
func hasSeveralUnits(n int64, database string) bool {
	if n > -smallestTime && n < smallestTime {
		return false
	}
	if slices.Contains([]string{PostgreSQL, MySQL, MariaDB, ""}, database) {
		return n < micros1980
	}
	return n < micros1980*1000 // SQL Server, Oracle and Db2 have columns in nanoseconds
}

func isBase64AndNumber(text string) bool {
	const base64Group = 4
	return text != "" && len(text)%base64Group == 0 && strings.TrimLeft(text, "0123456789+eE") == ""
}

// hasLongInteger reports whether a JSON list of numbers has only integers, of which one may reach smallestTime.
func hasLongInteger(numbers []byte) bool {
	if bytes.IndexByte(numbers, '.') >= 0 {
		return false
	}
	for number := range bytes.SplitSeq(numbers, []byte(",")) {
		if len(number) >= len("10000000") {
			return true
		}
	}
	return false
}
