package rows

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"vecsink/internal/jsonvalue"
)

// A kind is what a cell holds. A column has one of the first five.
type kind int

const (
	kindText kind = iota
	kindNumber
	kindBool
	kindList
	kindObject
	kindDigits     // a number would lose something: 00123, +4930123, or an integer beyond 2^53
	kindMissing    // such as N/A
	kindFormatted  // a number by other rules than those in force, such as 1,5
	kindBrokenList // such as NumPy's [0.1 0.2 ... 0.9]
	kinds
)

var (
	missing = []string{"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "inf", "-inf", `\N`, "-", "–", "—", "?", "#DIV/0!", "#VALUE!", "#REF!"}

	// notations are the numbers with each decimal mark, with or without thousands separators.
	notations = map[string]*regexp.Regexp{
		".": regexp.MustCompile(`^-?([1-9]\d{0,2}([,'’ \x{a0}\x{202f}]\d{3})+|[1-9]\d?(,\d\d)+,\d{3}|\d+)(\.\d+)?([eE][-+]?\d+)?$`),
		",": regexp.MustCompile(`^-?([1-9]\d{0,2}([.'’ \x{a0}\x{202f}]\d{3})+|\d+)(,\d+)?([eE][-+]?\d+)?$`),
	}
	brokenList = regexp.MustCompile(`^\[\s*(np\.float\d+\(|-?\d*\.\d)([-+\d.eE,;\s()\]]|np\.float|nan|NaN|inf|Infinity)*$`)
)

// classify takes a cell that is trimmed and not empty.
func classify(cell, decimal string) kind {
	switch first := cell[0]; {
	case first == '[' || first == '{':
		_, err := new(jsonvalue.Decoder).Decode([]byte(cell))
		switch {
		case err == nil && first == '[':
			return kindList
		case err == nil:
			return kindObject
		case brokenList.MatchString(cell):
			return kindBrokenList
		}
	case strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false"):
		return kindBool
	case slices.Contains(missing, cell):
		return kindMissing
	case first-'0' <= 9 || first == '-' || first == '+' || first == '.' || strings.HasPrefix(cell, "−"):
		return classifyNumber(cell, decimal)
	}
	return kindText
}

func classifyNumber(cell, decimal string) kind {
	plain, ok := plainNumber(cell, decimal)
	switch digits := strings.TrimLeft(plain, "+-"); {
	case digits != "" && strings.Trim(digits, "0123456789") == "":
		if n, err := strconv.ParseUint(digits, 10, 64); !ok || err != nil || n > 1<<53 {
			return kindDigits
		}
		return kindNumber
	case ok:
		if _, err := strconv.ParseFloat(plain, 64); err == nil { // 12e4567 is some code
			return kindNumber
		}
	case notations["."].MatchString(cell) && strings.ContainsAny(cell, ",'’ \u00a0\u202f"),
		notations[","].MatchString(cell) && strings.Contains(cell, ","),
		decimal == "," && jsonvalue.NumberLength([]byte(cell)) == len(cell):
		return kindFormatted
	}
	return kindText
}

// plainNumber spells the cell as a JSON number of exactly its value, and reports whether it is one.
func plainNumber(cell, decimal string) (string, bool) {
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	if strings.HasPrefix(cell, ".") || strings.HasPrefix(cell, "-.") {
		cell = strings.Replace(cell, ".", "0.", 1)
	}
	if decimal != "" {
		if !notations[decimal].MatchString(cell) {
			return cell, false
		}
		cell = strings.Map(func(r rune) rune {
			switch {
			case r == rune(decimal[0]):
				return '.'
			case strings.ContainsRune("0123456789+-eE", r):
				return r
			}
			return -1
		}, cell)
	}
	// pandas saves the integers of a column with gaps as 12.0, which as a key is not 12.
	if whole, fraction, _ := strings.Cut(cell, "."); fraction == "0" {
		cell = whole
	}
	return cell, jsonvalue.NumberLength([]byte(cell)) == len(cell)
}

// lineBreaks can only be white space in valid JSON.
var lineBreaks = strings.NewReplacer("\n", " ", "\r", " ")

// asJSON spells a trimmed cell of that kind, which is not text.
func asJSON(cell string, k kind, decimal string) string {
	switch k {
	case kindNumber:
		cell, _ = plainNumber(cell, decimal)
		return cell
	case kindBool:
		return strings.ToLower(cell)
	default:
		return lineBreaks.Replace(cell)
	}
}
