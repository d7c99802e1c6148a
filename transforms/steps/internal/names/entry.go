package names

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/transforms/steps/internal/words"
)

const (
	maxWords   = 32 // in a phrase, counting signs
	maxAliases = 1000
)

// Rules say how a list is read and matched.
type Rules struct {
	// Entities have a type, and a phrase stands for one of them at most.
	Entities      bool
	CaseSensitive bool
}

// An Entry is one row of a list.
type Entry struct {
	ID, Name string
	Aliases  []string
	Person   bool
}

// Rows with one identity are one entry, as in a list that has a row for each alias.
type identity struct {
	id     string
	person bool
}

func (e *Entry) identity() identity { return identity{e.ID, e.Person} }

func (e *Entry) phrases() []string { return append([]string{e.Name}, e.Aliases...) }

func compareEntries(a, b *Entry) int { return strings.Compare(a.ID, b.ID) }

// A parser reads entries from JSON objects.
type parser struct {
	Rules
	decoder jsonvalue.Decoder
	words   []words.Token
}

// column ignores letter case, as spreadsheets' headers come in any.
func column(row record.Value, name string) record.Value {
	for _, f := range row.Fields() {
		if strings.EqualFold(f.Name, name) {
			return f.Value
		}
	}
	return record.Value{}
}

// cell returns a copy, so that an entry keeps no fetched bytes alive.
func cell(v record.Value) string {
	if v.IsNull() {
		return ""
	}
	return strings.Clone(strings.TrimSpace(v.Literal()))
}

// parse reads one entry. If that has no ID, its key is the ID or, without a key, its name.
func (p *parser) parse(key, value []byte) (*Entry, error) {
	value = jsonvalue.TrimByteOrderMark(value)
	row, err := p.decoder.Decode(value)
	if err != nil {
		return nil, jsonvalue.Explain(value, err)
	}
	e := &Entry{Name: cell(column(row, "name"))}
	if e.Name == "" {
		return nil, errors.New("it has no name; a list needs the column or field \"name\"")
	}
	e.ID = cmp.Or(cell(column(row, "id")), string(key), e.Name)
	aliases := column(row, "aliases")
	if aliases.Kind() == record.KindList {
		for _, alias := range aliases.Items() {
			e.Aliases = append(e.Aliases, cell(alias))
		}
	} else {
		e.Aliases = strings.FieldsFunc(cell(aliases), func(r rune) bool { return r == '|' || r == ';' || r == '\n' })
	}
	e.Aliases = slices.DeleteFunc(e.Aliases, func(alias string) bool { return !p.hasWord(alias) }) // such as "-" for none
	if err := p.check(e, column(row, "type").Str()); err != nil {
		return nil, fmt.Errorf("%s: %w", record.String(e.Name).Describe(), err)
	}
	return e, nil
}

func (p *parser) check(e *Entry, kind string) error {
	if p.Entities {
		switch strings.ToLower(strings.TrimSpace(kind)) {
		case "person", "per":
			e.Person = true
		case "organization", "organisation", "org":
		default:
			return errors.New("its type must be organization or person")
		}
	}
	if len(e.Aliases) > maxAliases {
		return fmt.Errorf("it has more than the limit of %d aliases", maxAliases)
	}
	for _, phrase := range e.phrases() {
		if !p.hasWord(phrase) || len(p.words) > maxWords {
			return fmt.Errorf("a name or alias needs a word, and may have %d words and signs; put | between aliases", maxWords)
		}
	}
	return nil
}

// hasWord leaves the phrase's tokens in p.words.
func (p *parser) hasWord(phrase string) bool {
	p.words = words.Append(p.words[:0], phrase, false)
	return slices.ContainsFunc(p.words, func(t words.Token) bool { return !t.Sign })
}
