package dlq

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"vecsink/internal/jobs"
	"vecsink/internal/pipeline"
	"vecsink/record"
)

// A Listing is a connector's dead letters, grouped by cause.
type Listing struct {
	Topic string `json:"topic"`
	Count int    `json:"letters"`
	// Others counts the dead letters that name another connector.
	Others int `json:"others"`
	// Truncated says that older dead letters were not read.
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

// An Example is one dead letter.
type Example struct {
	Partition int32  `json:"partition"`
	Offset    int64  `json:"offset"`
	Origin    string `json:"origin"`
	Key       string `json:"key"`
	Value     string `json:"value"`
	Error     string `json:"error"`
}

// Options say how much to list.
type Options struct {
	// Limit is how many of each partition's newest dead letters to read.
	Limit int
	// Examples is how many to show for each cause.
	Examples int
}

// List groups a connector's newest dead letters by cause. The session is a dry run, and may lack its store.
func List(ctx context.Context, s *jobs.Session, options Options) (*Listing, error) {
	if err := s.RequireDeadLetters(); err != nil {
		return nil, err
	}
	g := grouping{
		Listing: Listing{Topic: s.MaskData(s.DeadLetterTopic), Notes: []string{}},
		session: s, options: options, causes: map[causeKey]*Cause{},
	}
	if err := g.read(ctx); err != nil {
		return nil, s.Redact(err)
	}
	if g.sawNoHeaders {
		g.Notes = append(g.Notes, "some dead letters have no context headers, so their causes are those that the config gives now, and they may be another connector's; "+
			"set errors.deadletterqueue.context.headers.enable=true")
		if s.NoStore != nil {
			g.Notes = append(g.Notes, "the store was not reached, so its checks are left out: "+s.NoStore.Error())
		}
	}
	g.Causes = slices.AppendSeq([]*Cause{}, maps.Values(g.causes))
	slices.SortFunc(g.Causes, func(a, b *Cause) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Stage, b.Stage))
	})
	return &g.Listing, nil
}

// A grouping builds a listing.
type grouping struct {
	Listing
	session *jobs.Session
	options Options

	causes       map[causeKey]*Cause
	sawNoHeaders bool // whether a dead letter had no context headers
}

type causeKey struct{ cause, stage string }

// maxCauses bounds the listing, as an error may hold values that generalize does not recognize.
const maxCauses = 200

func (g *grouping) read(ctx context.Context) error {
	log := g.session.DeadLetters
	ranges, err := jobs.Ranges(ctx, log)
	if err != nil {
		return err
	}
	for _, r := range ranges {
		if from := r.To - int64(g.options.Limit); from > r.From {
			r.From, g.Truncated = from, true
		}
		_, err := jobs.Read(ctx, log, r, func(page []record.Message) error {
			g.addPage(ctx, page)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *grouping) addPage(ctx context.Context, page []record.Message) {
	var withoutHeaders []record.Message
	for i := range page {
		d := DeadLetter{&page[i]}
		m, hasPosition := d.Original()
		switch {
		case d.NamesAnother(g.session.Name):
			g.Others++
		case hasPosition:
			text := cmp.Or(d.contextHeader("exception.message"), d.contextHeader("exception.class.name"))
			g.add(d.Message, jobs.Origin(m.Topic, m.Partition, m.Offset), d.contextHeader("stage"), jobs.Shorten(text, g.session.Mask))
		default:
			if len(g.session.Topics) > 0 { // the best guess there is
				m.Topic = g.session.Topics[0]
			}
			withoutHeaders = append(withoutHeaders, m)
		}
	}
	if len(withoutHeaders) > 0 {
		g.sawNoHeaders = true
		g.addByTrying(ctx, withoutHeaders)
	}
}

// addByTrying adds dead letters that do not name their cause, with the one that the config gives now.
func (g *grouping) addByTrying(ctx context.Context, deadLetters []record.Message) {
	byMessage, err := g.session.Process(ctx, deadLetters)
	for i := range deadLetters {
		if err != nil { // they can be listed all the same
			g.add(&deadLetters[i], "", "", "unknown, as the config cannot be run now: "+jobs.Reason(g.session, err))
			continue
		}
		stage, text := "", "none found: the config passes the record now, or the store refused it"
		for _, result := range byMessage[i] {
			if result.Err != nil {
				stage, _ = pipeline.Cause(result.Err)
				text = jobs.Reason(g.session, result.Err)
			}
		}
		g.add(&deadLetters[i], "", stage, text)
	}
}

func (g *grouping) add(deadLetter *record.Message, origin, stage, text string) {
	key := causeKey{generalize(text), jobs.Excerpt(g.session, []byte(stage))}
	if g.causes[key] == nil && len(g.causes) >= maxCauses {
		key = causeKey{cause: "other causes"}
	}
	at := deadLetter.Timestamp.UTC()
	c := g.causes[key]
	if c == nil {
		c = &Cause{Cause: key.cause, Stage: key.stage, First: at, Last: at}
		g.causes[key] = c
	}
	g.Count++
	c.Count++
	if at.Before(c.First) {
		c.First = at
	} else if at.After(c.Last) {
		c.Last = at
	}
	c.Examples = append(c.Examples, Example{
		Partition: deadLetter.Partition, Offset: deadLetter.Offset, Origin: g.session.MaskData(origin),
		Key: jobs.Excerpt(g.session, deadLetter.Key), Value: jobs.Excerpt(g.session, deadLetter.Value), Error: text,
	})
	c.Examples = c.Examples[max(0, len(c.Examples)-g.options.Examples):]
}

var (
	// valuePattern matches quoted text (with the word that says it is a name), UUIDs and numbers.
	valuePattern = regexp.MustCompile(`(?:(?:field|property|column|vector) )?(?:"(?:[^"\\]|\\.)*"|\B'(?:[^'\\]|\\.)*'\B)|` +
		`\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|(?:\B-)?\b(?:0x[0-9a-fA-F]+|\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\b`)
	listIndex = regexp.MustCompile(`\[\d+\]`)
)

// generalize blanks the values in an error, but not the names of fields.
func generalize(text string) string {
	return valuePattern.ReplaceAllStringFunc(text, func(match string) string {
		if kind, _, _ := strings.Cut(match, " "); slices.Contains([]string{"field", "property", "column", "vector"}, kind) {
			return listIndex.ReplaceAllString(match, "[…]")
		}
		return "…"
	})
}
