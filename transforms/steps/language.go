package steps

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/RadhiFadlillah/whatlanggo"
	"golang.org/x/text/unicode/norm"

	"vecsink/connector"
	"vecsink/record"
)

const (
	keepKey      = "keep"
	minLengthKey = "min.length"
	undetermined = "und"
)

var language = plugin{
	Class: classPrefix + "Language",
	Doc:   "Tags a text with its language, and can drop those that are surely in none of the listed ones. Tombstones pass.",
	Keys: []connector.Key{
		fieldsKey,
		{Name: keepKey, Type: connector.List, Prominent: true, Doc: "ISO 639 codes of the languages to keep, such as `en,de`. Unset, all are kept."},
		{Name: fieldKey, Type: connector.String, Default: "language", Doc: "The field for the language's code, which is `und` where it cannot be told. Empty sets none."},
		{Name: minLengthKey, Type: connector.Int, Default: "40", Check: connector.Between(0, 200), Doc: "A text with fewer letters is too short to tell, and is kept. A Chinese, Japanese or Korean character counts as three."},
		deleteStoredKey,
	},
	New: newLanguageStep,
}

// languageCodes has two letters for each language that ISO 639-1 lists, and three for the rest.
var languageCodes = sync.OnceValue(func() map[whatlanggo.Lang]string {
	codes := map[whatlanggo.Lang]string{}
	for lang := range whatlanggo.Langs {
		codes[lang] = cmp.Or(lang.Iso6391(), lang.Iso6393())
	}
	codes[whatlanggo.Ydd] = "yi"
	return codes
})

type languageStep struct {
	filter
	text      *textReader
	field     string
	minLength int
	keep      map[whatlanggo.Lang]bool
}

func newLanguageStep(config connector.Config) (connector.Transform, error) {
	text, err := newTextReader(config)
	l := &languageStep{newFilter(config), text, config.String(fieldKey), config.Int(minLengthKey), map[whatlanggo.Lang]bool{}}
	for _, code := range config.List(keepKey) {
		known, code := false, strings.ToLower(code)
		for lang, short := range languageCodes() {
			if code == short || code == lang.Iso6393() || code == "no" && (lang == whatlanggo.Nob || lang == whatlanggo.Nno) {
				l.keep[lang], known = true, true
			}
		}
		if !known {
			all := strings.Join(slices.Sorted(maps.Values(languageCodes())), ", ")
			err = errors.Join(err, connector.Faultf(keepKey, "%q is not a language that can be detected; use any of: %s", code, all))
		}
	}
	return l, err
}

func (l *languageStep) Apply(_ context.Context, r *record.Record) (bool, error) {
	if r.Deletes() {
		return true, nil
	}
	texts, err := l.text.read(r)
	if err != nil {
		return false, err
	}
	code, foreign := l.detect(sampleOf(texts))
	if l.field != "" {
		if err := set(&r.Value, l.field, record.String(code)); err != nil {
			return false, err
		}
	}
	return !foreign || l.reject(r), nil
}

func (l *languageStep) detect(text string) (code string, foreign bool) {
	text, letters := weighScripts(text)
	if letters < l.minLength {
		return undetermined, false
	}
	best := whatlanggo.Detect(text)
	if best.Lang < 0 {
		return undetermined, false
	}
	code = undetermined
	if best.IsReliable() {
		code = languageCodes()[best.Lang]
	}
	if len(l.keep) == 0 || l.keep[best.Lang] || best.IsReliable() {
		return code, len(l.keep) > 0 && !l.keep[best.Lang]
	}
	// It may be Spanish or Portuguese, and yet surely not English.
	rivals := maps.Clone(l.keep)
	rivals[best.Lang] = true
	closest := whatlanggo.DetectWithOptions(text, whatlanggo.Options{Whitelist: rivals})
	return code, closest.Lang == best.Lang && closest.IsReliable()
}

// weighScripts counts letters. The library goes by the script with the most, so it would take
// Japanese with a few Latin names for English, or with many kanji for Chinese. Such a text is
// reduced to the script that tells its language.
func weighScripts(text string) (_ string, letters int) {
	const denseWeight, firstDense = 3, 0x1100
	var dense, kana []rune
	for _, r := range text {
		switch {
		case r >= firstDense && unicode.In(r, unicode.Hiragana, unicode.Katakana):
			kana = append(kana, r)
			fallthrough
		case r >= firstDense && unicode.In(r, unicode.Han, unicode.Hangul):
			dense, letters = append(dense, r), letters+denseWeight
		case unicode.IsLetter(r) || unicode.IsMark(r):
			letters++
		}
	}
	switch {
	case 2*denseWeight*len(dense) <= letters:
		return text, letters
	case 10*len(kana) >= len(dense):
		return string(kana), letters
	default:
		return string(dense), letters
	}
}

// sampleOf returns pieces from all over a long text, so that a foreign abstract or footer
// does not decide, and the time does not grow with the length.
func sampleOf(texts []string) string {
	const pieces, pieceBytes = 8, 256
	text := strings.Join(texts, " ")
	if len(text) > pieces*pieceBytes {
		var sample strings.Builder
		for i := range pieces {
			from := i * (len(text) - pieceBytes) / (pieces - 1)
			sample.WriteString(text[from:from+pieceBytes] + " ")
		}
		text = sample.String()
	}
	if !utf8.ValidString(text) {
		text = strings.ToValidUTF8(text, " ")
	}
	return strings.Join(slices.DeleteFunc(strings.Fields(norm.NFC.String(text)), isAddress), " ")
}

// isAddress reports whether a word is a link or a mail address, which are in no language.
func isAddress(word string) bool {
	return (strings.Contains(word, "://") || strings.Contains(word, "@")) && utf8.RuneCountInString(word) == len(word)
}
