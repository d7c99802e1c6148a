package record

import (
	"strconv"
	"strings"
	"time"
)

// ParseTimestamp reads RFC 3339, ISO 8601's years with a sign, such as +10000 and -0043,
// and the words infinity and -infinity.
func ParseTimestamp(text string) (Value, bool) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return Timestamp(t), true
	}
	for _, sign := range []int{1, -1} {
		if text == InfinityText(sign) {
			return Infinity(sign), true
		}
	}
	if !strings.HasPrefix(text, "+") && !strings.HasPrefix(text, "-") {
		return Value{}, false
	}
	digits, rest, _ := strings.Cut(text[1:], "-")
	year, err := strconv.ParseInt(text[:1]+digits, 10, 32)
	if err != nil || len(digits) < 4 {
		return Value{}, false
	}
	t, err := ParseInYear(time.RFC3339, int(year), rest)
	return Timestamp(t), err == nil
}

// ParseInYear is time.Parse for any year. rest is what follows the year and its dash.
func ParseInYear(layout string, year int, rest string) (time.Time, error) {
	const cycle = 400 // years, after which the calendar repeats
	alike := 2000 + year%cycle
	t, err := time.Parse(layout, strconv.Itoa(alike)+"-"+rest)
	return t.UTC().AddDate(year-alike, 0, 0), err
}
