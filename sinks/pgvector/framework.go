package pgvector

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"vecsink/internal/embedding/chunked"
	"vecsink/internal/jsonvalue"
	"vecsink/record"
	"vecsink/sinks/internal/values"
)

// A framework is a value of table.layout. It names the columns in which a framework, such as LangChain,
// expects the ID, the text and all other fields. With "columns", each field has a column of its own instead.
type framework struct {
	id, text, metadata string
	// flat says that the metadata may hold only text and numbers.
	flat bool
	// indexName returns the framework's own name for the vector index, so that the framework does not add a second
	// one.
	indexName func(table string) string
}

var frameworks = map[string]framework{
	"columns":     {id: "id"},
	"langchain4j": {id: "embedding_id", text: "text", metadata: "metadata", flat: true},
	"langchain":   {id: "langchain_id", text: "content", metadata: "langchain_metadata"},
	"spring-ai": {id: "id", text: "content", metadata: "metadata", indexName: func(table string) string {
		if table == "vector_store" {
			return "spring_ai_vector_index"
		}
		return table + "_index"
	}},
}

// columns returns the columns of a table that has no field and no vector yet.
func (fw framework) columns(idColumn string) []*column {
	id := newColumn(cmp.Or(idColumn, fw.id), "uuid", false)
	id.Key, id.Primary = true, true
	if fw.metadata == "" {
		return []*column{id}
	}
	return []*column{id, newColumn(fw.text, "text", false), newColumn(fw.metadata, "json", false)}
}

// notesKey is the metadata entry that says how to restore the record's fields. Its value is JSON text. "text"
// lists the fields that went into the text column, unless that is only chunk_text. "json" lists the fields
// that were turned into JSON text. Stored data depends on this format, and the 1 is its version.
const notesKey = "_vecsink1"

// takeText removes from fields, in place, the first of table.text.fields that has text, and any others of them
// that have the same text. It returns that field, the names of all that it removed, and the rest.
func (s *sink) takeText(fields []record.Field) (text record.Field, names []record.Value, rest []record.Field) {
	text.Value = record.String("") // two of the frameworks take no null
	for _, name := range s.textFields {
		i := record.Index(fields, name)
		if i < 0 || fields[i].Value.Kind() != record.KindString || fields[i].Value.Len() == 0 || names != nil && fields[i].Value.Str() != text.Value.Str() {
			continue
		}
		text = fields[i]
		names = append(names, record.String(name))
		fields = slices.Delete(fields, i, i+1)
	}
	return text, names, fields
}

// pack returns the metadata for fields that have no column.
func (fw framework) pack(fields []record.Field, textFields []record.Value) (record.Value, error) {
	var encoded []record.Value
	packed := make([]record.Field, 0, len(fields)+1)
	for _, f := range fields {
		switch kind := f.Value.Kind(); {
		case f.Name == notesKey:
			return f.Value, record.InField(f.Name, errors.New("vecsink uses this name in the metadata; rename the field"))
		case kind == record.KindNull:
			continue
		case fw.flat && strings.TrimSpace(f.Name) == "":
			return f.Value, errors.New("LangChain4j cannot read a field with a blank name; rename it")
		case fw.flat && !isFlat(f.Value):
			var w jx.Writer
			if err := values.WriteJSON(&w, f.Value); err != nil {
				return f.Value, record.InField(f.Name, err)
			}
			encoded = append(encoded, record.String(f.Name))
			f.Value = record.String(record.Alias(w.Buf))
		}
		packed = append(packed, f)
	}
	var noted []record.Field
	if len(textFields) > 1 || len(textFields) == 1 && textFields[0].Str() != chunked.TextProperty {
		noted = append(noted, record.Field{Name: "text", Value: record.List(textFields)})
	}
	if encoded != nil {
		noted = append(noted, record.Field{Name: "json", Value: record.List(encoded)})
	}
	if noted != nil {
		packed = append(packed, record.Field{Name: notesKey, Value: record.String(record.Struct(noted).Text())})
	}
	return record.Struct(packed), nil
}

// isFlat reports whether Java reads v's JSON as a string, a long or a double.
func isFlat(v record.Value) bool {
	switch v.Kind() {
	case record.KindBool, record.KindList, record.KindStruct:
		return false
	case record.KindDecimal:
		_, whole := v.Whole()
		return whole || strings.Contains(v.Str(), ".")
	default:
		return true
	}
}

// unpack undoes takeText and pack: it returns the fields that a row's text and metadata hold.
func unpack(text, metadata record.Value) ([]record.Field, error) {
	// A round trip through JSON gives a preview its dates and bytes as text, as a read would have them.
	metadata, err := (&jsonvalue.Decoder{LongNumbers: true}).Decode(putJSON(nil, metadata))
	if err != nil {
		return nil, err
	}
	noted, fields := record.Take(metadata.Fields(), notesKey)
	if !noted.IsNull() {
		noted, err = new(jsonvalue.Decoder).Decode(noted.Bytes())
		if err != nil {
			return nil, fmt.Errorf("the metadata's %s: %w", notesKey, err)
		}
	}
	encoded, _ := noted.Get("json")
	for _, name := range encoded.Items() {
		if i := record.Index(fields, name.Str()); i >= 0 {
			if v, err := new(jsonvalue.Decoder).Decode(fields[i].Value.Bytes()); err == nil {
				fields[i].Value = v
			}
		}
	}
	if text.Len() == 0 {
		return fields, nil
	}
	names, listed := noted.Get("text")
	if !listed {
		names = record.List([]record.Value{record.String(chunked.TextProperty)})
	}
	for _, name := range names.Items() {
		fields = append(fields, record.Field{Name: name.Str(), Value: text})
	}
	return record.Distinct(fields), nil
}
