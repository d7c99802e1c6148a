package names

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// slowFind strikes out the longest phrase that the text still has, again and again.
func slowFind(phrases, text []string) (found []string) {
	text = slices.Clone(text)
	at := make([]string, len(text))
	for length := len(text); length > 0; length-- {
		for from := 0; from+length <= len(text); from++ {
			if phrase := strings.Join(text[from:from+length], " "); slices.Contains(phrases, phrase) {
				at[from] = phrase
				clear(text[from : from+length])
			}
		}
	}
	for _, phrase := range at {
		if phrase != "" && !slices.Contains(found, phrase) {
			found = append(found, phrase)
		}
	}
	return found
}

func TestTheMatcherAgreesWithASlowOneAsTheListChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	someWords := func(most int) (words []string) {
		for range 1 + random.IntN(most) {
			words = append(words, []string{"aa", "ab", "ba"}[random.IntN(3)])
		}
		return words
	}
	m := NewMatcher(Rules{})
	var entries []*Entry
	for range 1000 {
		name := strings.Join(someWords(4), " ")
		entries = append(entries, &Entry{ID: name, Name: name, Aliases: []string{strings.ToUpper(name)}})
		m.Add(entries[len(entries)-1])
		if len(entries) > 12 {
			i := random.IntN(len(entries))
			m.Remove(entries[i])
			entries = slices.Delete(entries, i, i+1)
		}
		var phrases, found []string
		for _, e := range entries {
			phrases = append(phrases, e.Name)
		}
		var s Search
		text := someWords(20)
		m.Find(&s, strings.Join(text, " "))
		for _, e := range s.Found {
			found = append(found, e.Name)
		}
		require.Equal(t, slowFind(phrases, text), found, "%q in %q", phrases, text)
	}
	for _, e := range entries {
		m.Remove(e)
	}
	require.Empty(t, m.nodes)
}

func FuzzAnEntryThatIsReadIsFoundByItsName(f *testing.F) {
	f.Add(`{"name":"Zoë & Co.","aliases":"Z|東京"}`)
	f.Add(`{"name":1.50,"aliases":[null,"-",{}]}`)
	f.Fuzz(func(t *testing.T, row string) {
		e, err := new(parser).parse(nil, []byte(row))
		if err != nil {
			return
		}
		m, s := NewMatcher(Rules{}), new(Search)
		m.Add(e)
		m.Find(s, e.Name)
		require.Equal(t, []*Entry{e}, s.Found)
		m.Remove(e)
		require.Empty(t, m.nodes)
	})
}
