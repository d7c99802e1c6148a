package elasticsearch

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-faster/jx"

	"vecsink/connector"
	"vecsink/sinks/internal/batches"
)

// staleCounter counts the changes that were skipped for their external version.
const staleCounter = "version_conflicts"

func (s *sink) Write(ctx context.Context, batch []*connector.Document) (map[int]error, error) {
	if err := s.checkDeletes(ctx, batch); err != nil {
		return nil, connector.Finished(err)
	}
	failed := map[int]error{}
	indexes := make([]int, len(batch))
	for i := range indexes {
		indexes[i] = i
	}
	for part := range batches.Split(indexes, s.maxBytes, func(i int) int { return sizeOf(batch[i]) }) {
		if err := batches.Send(part, failed, func(indexes []int) error { return s.bulk(ctx, batch, indexes, failed) }); err != nil {
			return nil, err
		}
	}
	return failed, nil
}

// checkDeletes makes sure that each delete can reach its document. Prepare checks that for upserts.
func (s *sink) checkDeletes(ctx context.Context, batch []*connector.Document) error {
	checked := map[string]bool{}
	for _, doc := range batch {
		if !doc.Delete || checked[doc.Collection] {
			continue
		}
		checked[doc.Collection] = true
		x, err := s.schemas.Get(ctx, doc.Collection)
		if err == nil {
			err = x.checkSingle()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// sizeOf estimates the bytes that a prepared document takes in a bulk request.
func sizeOf(doc *connector.Document) int {
	const overhead, perFloat = 100, 13
	c := doc.Prepared.(*action)
	size := overhead + len(doc.Collection) + len(doc.Name) + len(c.members)
	for _, v := range c.vectors {
		size += perFloat * len(v.Dense)
	}
	return size
}

// bulk sends one request, and notes in failed the items that were refused.
func (s *sink) bulk(ctx context.Context, batch []*connector.Document, indexes []int, failed map[int]error) error {
	size := 0
	for _, i := range indexes {
		size += sizeOf(batch[i])
	}
	w := jx.Writer{Buf: make([]byte, 0, size)}
	for _, i := range indexes {
		s.writeLines(&w, batch[i])
	}
	path := "/_bulk?filter_path=items.*.status,items.*.error"
	if deadline, ok := ctx.Deadline(); ok { // or it would wait for a shard after the task has given up
		path += fmt.Sprintf("&timeout=%dms", max(time.Until(deadline).Milliseconds()/2, 1))
	}
	var reply struct {
		Items []struct{ Index, Update, Delete outcome }
	}
	switch err := s.call(ctx, http.MethodPost, path, w.Buf, &reply); {
	case refusalOf(err).status == http.StatusRequestEntityTooLarge:
		return connector.BadRecord.Mark(fmt.Errorf("%d bytes are more than the server takes in a request: %w", len(w.Buf), err))
	case err != nil:
		return err
	case len(reply.Items) != len(indexes):
		return fmt.Errorf("the server answered for %d documents of %d", len(reply.Items), len(indexes))
	}
	for at, item := range reply.Items {
		doc, result := batch[indexes[at]], item.Index
		if doc.Delete {
			result = item.Delete
		} else if s.merges {
			result = item.Update
		}
		err := s.itemError(doc, &result)
		if err != nil && doc.Append && !connector.IsRecordsFault(err) {
			return err // as a later change to the document may have been applied, all must come again in order
		} else if err != nil {
			failed[indexes[at]] = err
		}
	}
	return nil
}

func (s *sink) writeLines(w *jx.Writer, doc *connector.Document) {
	c := doc.Prepared.(*action)
	switch {
	case doc.Delete:
		w.RawStr(`{"delete":{"_index":`)
	case s.merges:
		w.RawStr(`{"update":{"retry_on_conflict":3,"_index":`)
	default:
		w.RawStr(`{"index":{"_index":`)
	}
	w.Str(doc.Collection)
	w.RawStr(`,"_id":`)
	w.Str(doc.StoreID())
	if c.version >= 0 { // an equal version passes, as replays and chunks write a record again
		w.RawStr(`,"version_type":"external_gte","version":`)
		w.Int64(c.version)
	}
	w.RawStr("}}\n")
	switch {
	case doc.Delete:
		return
	case s.merges:
		w.RawStr(`{"doc_as_upsert":true,"doc":`)
		c.writeSource(w)
		w.ObjEnd()
	default:
		c.writeSource(w)
	}
	w.RawStr("\n")
}

func (c *action) writeSource(w *jx.Writer) {
	w.ObjStart()
	w.Raw(c.members)
	for i, v := range c.vectors {
		if i > 0 || len(c.members) > 0 {
			w.Comma()
		}
		w.FieldStart(v.Name)
		separator := byte('[')
		for _, f := range v.Dense {
			w.Buf = strconv.AppendFloat(append(w.Buf, separator), float64(f), 'g', -1, 32)
			separator = ','
		}
		w.ArrEnd()
	}
	for i, name := range c.cleared {
		if i > 0 || len(c.members)+len(c.vectors) > 0 {
			w.Comma()
		}
		w.FieldStart(name)
		w.Null()
	}
	w.ObjEnd()
}

type outcome struct {
	Status int
	Error  cause
}

func (s *sink) itemError(doc *connector.Document, o *outcome) error {
	switch {
	case o.Status == http.StatusOK, o.Status == http.StatusCreated:
		return nil
	case doc.Delete && o.Status == http.StatusNotFound && (o.Error.Type == "" || o.Error.Type == noIndex):
		return nil
	}
	err := fmt.Errorf("the index %s refused the document with status %d: %s", doc.Collection, o.Status, &o.Error)
	switch {
	case o.Error.Type == "version_conflict_engine_exception" && doc.Prepared.(*action).version >= 0:
		s.config.Host.Meters.Counter(staleCounter).Add(1)
		return connector.Dropped.Mark(err)
	case isDocumentsFault(o.Status, &o.Error):
		return s.malformed.Mark(err)
	case isDenial(o.Status, &o.Error), o.Error.Type == noIndex, o.Error.Type == "routing_missing_exception":
		return connector.Finished(connector.Fatal.Mark(err))
	default:
		return connector.Finished(err)
	}
}

// serverFault matches the causes of a 400 that a good document would get too. Each pattern starts at the
// cause's type, because the rest of a reason may quote the document.
var serverFault = regexp.MustCompile(`^(?:` + strings.Join([]string{
	// The index.
	`(?:index_closed|validation|routing_missing|invalid_index_name)_exception`,
	`illegal_argument_exception: (?:no write index|pipeline with id|only write ops|alias \[.*\] has more than one|[Nn]umber of documents in the)`,
	// Memory, and the k-NN plugin.
	`\w*circuit_break\w*:`,
	`illegal_state_exception: (?:Indexing knn vector fields is rejected|KNN plugin is disabled)`,
	// A model that a pipeline or a field runs, and the service behind it.
	`(?:status|resource_not_found|m_l\w*)_exception`,
	`illegal_(?:argument|state)_exception: (?i:(?:trained )?model\b|fail(?:ed)? to find (?:model|connector)|error from remote|must provide \w+_function)`,
}, "|") + `)`)

// isDocumentsFault reports whether a refusal is the document's fault. It decides by the status, because the
// list of error types grows with each release. It checks every nested cause, because the server wraps whatever
// a field's mapper throws in a parsing error.
func isDocumentsFault(status int, c *cause) bool {
	if status != http.StatusBadRequest || c.Type == "" {
		return false
	}
	for ; c != nil; c = c.CausedBy {
		if serverFault.MatchString(c.Type + ": " + c.Reason) {
			return false
		}
	}
	return true
}
