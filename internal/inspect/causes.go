package inspect

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"vecsink/internal/pipeline"
	"vecsink/internal/worker"
	"vecsink/record"
)

// DeadLetters are a connector's, grouped by cause.
type DeadLetters struct {
	Topic   string `json:"topic"`
	Letters int    `json:"letters"`
	// Others counts the letters that name another connector.
	Others int `json:"others"`
	// Truncated says that older letters were not looked at.
	Truncated bool     `json:"truncated"`
	Notes     []string `json:"notes"`
	Causes    []*Cause `json:"causes"` // the most frequent first
}

// A Cause is an error without the values that differ from record to record.
type Cause struct {
	Cause string `json:"cause"`
	Stage string `json:"stage"`
	Count int    `json:"count"`
	// First and Last are the records' own timestamps.
	First    time.Time `json:"first"`
	Last     time.Time `json:"last"`
	Examples []Example `json:"examples"` // the last that were read
}

// An Example is one letter.
type Example struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Origin    string `json:"origin"`
	Key       string `json:"key"`
	Value     string `json:"value"`
	Error     string `json:"error"`
}

const (
	mostCauses = 200
	noCause    = "none found: the config passes the record now, or the store refused it"
)

// ListDeadLetters looks at the newest letters of each partition, up to limit.
func ListDeadLetters(ctx context.Context, v worker.Handle, limit, examples int) (*DeadLetters, error) {
	s, err := v.Try(ctx)
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var browser browser
	browser.Log, err = s.DeadLetterLog()
	if err != nil {
		return nil, err
	}
	g := grouping{s: s, examples: examples, causes: map[[2]string]*Cause{}, DeadLetters: DeadLetters{Topic: s.MaskData(s.DeadLetterTopic), Notes: []string{}}}
	spans, err := rangesOf(ctx, browser)
	for i := 0; i < len(spans) && err == nil; i++ {
		span := spans[i]
		if from := span.To - int64(limit); from > span.From {
			span.From, g.Truncated = from, true
		}
		_, err = browser.Read(ctx, span, func(page []record.Message) error { return g.addPage(ctx, page) })
	}
	if err != nil {
		return nil, s.Redact(err)
	}
	if g.bare {
		g.Notes = append(g.Notes, "some letters have no context headers, so their causes are those that the config gives now, and they may be another connector's; "+
			"set errors.deadletterqueue.context.headers.enable=true")
		if s.NoStore != nil {
			g.Notes = append(g.Notes, "the store was not reached, so its checks are left out: "+s.NoStore.Error())
		}
	}
	g.Causes = slices.AppendSeq([]*Cause{}, maps.Values(g.causes))
	slices.SortFunc(g.Causes, func(a, b *Cause) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Stage, b.Stage))
	})
	return &g.DeadLetters, nil
}

type grouping struct {
	DeadLetters
	s        *worker.Session
	examples int
	causes   map[[2]string]*Cause
	bare     bool // whether a letter had no context headers
}

func (g *grouping) addPage(ctx context.Context, page []record.Message) error {
	var bare []record.Message
	for i := range page {
		l := letter{&page[i]}
		switch m, placed := l.original(); {
		case l.isOthers(g.s):
			g.Others++
		case placed:
			text := cmp.Or(l.header("exception.message"), l.header("exception.class.name"))
			g.add(l, originOf(m.Topic, m.Partition, m.Offset), l.header("stage"), cut(text, g.s.Mask))
		default:
			if len(g.s.Topics) > 0 { // the best guess there is
				m.Topic = g.s.Topics[0]
			}
			bare = append(bare, m)
		}
	}
	if len(bare) == 0 {
		return nil
	}
	g.bare = true
	results, err := g.s.Documents(ctx, bare)
	if err != nil { // the letters can be listed all the same
		for i := range bare {
			g.add(letter{&bare[i]}, "", "", "unknown, as the config cannot be run now: "+why(g.s, err))
		}
	}
	for _, result := range results {
		stage, text := "", noCause
		if result.Err != nil {
			stage, _ = pipeline.Cause(result.Err)
			text = why(g.s, result.Err)
		}
		g.add(letter{result.Message}, "", stage, text)
	}
	return nil
}

func (g *grouping) add(l letter, origin, stage, text string) {
	key := [2]string{generalize(text), excerpt(g.s, []byte(stage))}
	if g.causes[key] == nil && len(g.causes) >= mostCauses {
		key = [2]string{"other causes"}
	}
	at := l.Timestamp.UTC()
	c := g.causes[key]
	if c == nil {
		c = &Cause{Cause: key[0], Stage: key[1], First: at, Last: at}
		g.causes[key] = c
	}
	g.Letters++
	c.Count++
	if at.Before(c.First) {
		c.First = at
	} else if at.After(c.Last) {
		c.Last = at
	}
	c.Examples = append(c.Examples, Example{l.Partition, l.Offset, g.s.MaskData(origin), excerpt(g.s, l.Key), excerpt(g.s, l.Value), text})
	c.Examples = c.Examples[max(0, len(c.Examples)-g.examples):]
}

var (
	particular = regexp.MustCompile(`(?:(?:field|property|column|vector) )?(?:"(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B)|` +
		`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?:\B-)?\b(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\b`)
	listIndex = regexp.MustCompile(`\[\d+\]`)
)

// generalize blanks the values in an error, but not the names of fields.
func generalize(text string) string {
	return particular.ReplaceAllStringFunc(text, func(match string) string {
		if kind, _, _ := strings.Cut(match, " "); slices.Contains([]string{"field", "property", "column", "vector"}, kind) {
			return listIndex.ReplaceAllString(match, "[…]")
		}
		return "…"
	})
}
