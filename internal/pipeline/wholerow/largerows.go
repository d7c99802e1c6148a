package wholerow

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"vecsink/internal/files/cache"
	"vecsink/internal/pipeline/debezium"
)

// An update that has null in place of a large value is small, and without a schema nothing in it shows that
// its partition needs the row state. So an untracked partition's records from before the assignment are
// scanned for a large row. The scan goes only as far as a record's nulls require. The worker's disk remembers
// how far it has come, as such a connector has no topic to keep that in.

// A largeRowScan is that scan for one partition.
type largeRowScan struct {
	found bool
	// next is the offset below which the partition has no large row.
	next int64
	// plain has the columns that were seen with a value of a type that has a placeholder. Their nulls are real.
	// It is nil until the scan begins.
	plain map[tableColumn]bool
	file  string // where next is remembered; "" if it cannot be
}

type tableColumn struct{ table, column string }

// hadLargeRows reports whether the partition had a large row, in place of which the change's nulls may stand.
func (t *Tracker) hadLargeRows(ctx context.Context, p *partition, c *change) (bool, error) {
	scan := &p.largeRows
	if scan.plain == nil {
		if err := t.beginLargeRowScan(ctx, p); err != nil {
			return false, err
		}
	}
	for !scan.found && scan.next < p.start && !t.nullsArePlain(scan, c) {
		page, err := t.log.Fetch(ctx, p.topic, p.index, scan.next)
		if err != nil {
			return false, err
		}
		for i := range page.Messages {
			earlier, err := t.readChange(ctx, &page.Messages[i])
			if err != nil {
				return false, err
			}
			scan.add(earlier)
		}
		scan.next = page.Next
		if page.Next >= page.End {
			scan.next = max(scan.next, p.start)
		}
	}
	return scan.found, nil
}

func (t *Tracker) beginLargeRowScan(ctx context.Context, p *partition) error {
	topicID, _, err := t.log.Describe(ctx, p.topic)
	if err != nil {
		return err
	}
	scan := &p.largeRows
	scan.plain = map[tableColumn]bool{}
	if root, err := cache.Dir(); err == nil && topicID != "" {
		name := sha256.Sum256(fmt.Append(nil, t.state.Name, " ", topicID, " ", p.index))
		scan.file = filepath.Join(root, "small-rows-v1", fmt.Sprintf("%.12x", name))
		text, _ := os.ReadFile(scan.file) // without it the scan starts at offset 0
		scan.next, _ = strconv.ParseInt(string(text), 10, 64)
	}
	if behind := p.start - scan.next; behind >= 1_000_000 {
		t.Logger.Info("checking earlier records for large rows, as events without schemas do not show whether a null stands for one",
			"topic", p.topic, "partition", p.index, "from", scan.next, "to", p.start)
	}
	return nil
}

func (scan *largeRowScan) add(c *change) {
	scan.found = scan.found || c.mayLaterHaveGaps()
	for _, f := range c.fields {
		key := tableColumn{c.identity.table, f.Name}
		if !f.Value.IsNull() && !debezium.LacksPlaceholder(f.Value) && !scan.plain[key] {
			key.column = strings.Clone(key.column) // the name points into a fetch's buffer
			scan.plain[key] = true
		}
	}
}

// nullsArePlain reports whether the scan has shown that all the change's nulls are real.
func (t *Tracker) nullsArePlain(scan *largeRowScan, c *change) bool {
	table := ""
	if c.isEvent() {
		table = c.event.Table()
	}
	for i := range c.fields {
		if t.gapIn(c, &c.fields[i]) == likelyNull && !scan.plain[tableColumn{table, c.fields[i].Name}] {
			return false
		}
	}
	return true
}

// rememberLargeRowScans ignores errors, as a lost file only costs another scan.
func (t *Tracker) rememberLargeRowScans() {
	for _, p := range t.allPartitions() {
		scan := &p.largeRows
		if scan.file == "" || scan.found || p.caughtUp {
			continue
		}
		if scan.next >= p.start { // the task has seen each record since
			scan.next = max(scan.next, p.next)
		}
		_ = os.MkdirAll(filepath.Dir(scan.file), 0o700)
		_ = os.WriteFile(scan.file, strconv.AppendInt(nil, scan.next, 10), 0o600)
	}
}
