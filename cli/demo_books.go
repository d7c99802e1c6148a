package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"vecsink/examples/books"
	"vecsink/internal/embedding/local"
	"vecsink/internal/files/rows"
	"vecsink/internal/wake"
)

const (
	booksName  = "books" // of the demo, its topic and its connector
	booksKey   = "shelfmark"
	booksQuery = "aliens attack the earth"
)

func (d *demo) playBooks(ctx context.Context) error {
	// Loaded here, so that a download shows. The worker shares it.
	model, err := local.Load(ctx, local.Options{Progress: func(text string) { _, _ = fmt.Fprintln(d.progress, text) }})
	if err != nil {
		return err
	}
	defer model.Close()
	var example struct{ Config map[string]any }
	if err := json.Unmarshal(books.Connector, &example); err != nil {
		return err
	}
	if err := d.connect(ctx, booksName, booksName, example.Config); err != nil {
		return err
	}

	d.printf("\n2. vecsink produce --topic books --key %s books.csv\n", booksKey)
	if err := d.produceBooks(ctx, books.Catalogue); err != nil {
		return err
	}
	if err := d.await(ctx, booksName); err != nil {
		return err
	}
	before, err := d.searchBooks(ctx)
	if err != nil {
		return err
	}
	d.printf("\n3. vecsink search books %q --limit 3\n", booksQuery)
	if err := d.showBooks(before); err != nil {
		return err
	}

	d.printf("\n4. vecsink produce --topic books --key %s arrivals.csv\n", booksKey)
	start := time.Now()
	if err := d.produceBooks(ctx, books.Arrivals); err != nil {
		return err
	}
	after, err := d.awaitOtherLeader(ctx, before[0].ID)
	if err != nil {
		return err
	}
	d.printf("\n5. The same search has a new top hit, %s after the file was sent\n", time.Since(start).Round(time.Millisecond))
	if err := d.showBooks(after); err != nil {
		return err
	}
	d.printf("\nDone. examples/books has these files, and the commands to go on with.\n")
	return nil
}

func (d *demo) produceBooks(ctx context.Context, csv []byte) error {
	reader, err := rows.NewReader(rows.Options{Format: rows.CSV, Key: booksKey, MaxBytes: len(csv)})
	if err != nil {
		return err
	}
	out := &outbox{client: d.producer, topic: booksName}
	if err := transfer(ctx, &input{whole: io.NewSectionReader(bytes.NewReader(csv), 0, int64(len(csv)))}, reader, out, startProgress(d.progress)); err != nil {
		return err
	}
	d.produced += out.sent
	d.printf("   Sent %s.\n", out.count())
	return nil
}

func (d *demo) searchBooks(ctx context.Context) (hits []searchHit, err error) {
	err = d.client().call(ctx, http.MethodPost, connectorPath(booksName, "/search"), searchRequest{Query: booksQuery, Limit: 3}, &hits)
	if err == nil && len(hits) == 0 {
		err = fmt.Errorf("the search for %q found no book", booksQuery)
	}
	return hits, err
}

func (d *demo) awaitOtherLeader(ctx context.Context, leader string) ([]searchHit, error) {
	ctx, cancel := context.WithTimeout(ctx, demoPatience)
	defer cancel()
	for wake.Sleep(ctx, 10*time.Millisecond) {
		if hits, err := d.searchBooks(ctx); err != nil || hits[0].ID != leader {
			return hits, err
		}
	}
	return nil, fmt.Errorf("waiting for the new books to be found: %w", ctx.Err())
}

func (d *demo) showBooks(hits []searchHit) error {
	table := [][]string{{"   SCORE", "TITLE", "SUMMARY"}}
	for _, hit := range hits {
		table = append(table, []string{fmt.Sprintf("   %.3f", hit.Score), hit.cell("title"), shorten(hit.cell("summary"), longCell)})
	}
	return printTable(d.out, table)
}
