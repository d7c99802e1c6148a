package protobuf

import (
	"bytes"
	"context"
	"embed"
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"google.golang.org/genproto/googleapis/type/calendarperiod"
	"google.golang.org/genproto/googleapis/type/color"
	"google.golang.org/genproto/googleapis/type/date"
	"google.golang.org/genproto/googleapis/type/datetime"
	"google.golang.org/genproto/googleapis/type/dayofweek"
	"google.golang.org/genproto/googleapis/type/decimal"
	"google.golang.org/genproto/googleapis/type/expr"
	"google.golang.org/genproto/googleapis/type/fraction"
	"google.golang.org/genproto/googleapis/type/interval"
	"google.golang.org/genproto/googleapis/type/latlng"
	"google.golang.org/genproto/googleapis/type/money"
	"google.golang.org/genproto/googleapis/type/month"
	"google.golang.org/genproto/googleapis/type/phone_number"
	"google.golang.org/genproto/googleapis/type/postaladdress"
	"google.golang.org/genproto/googleapis/type/quaternion"
	"google.golang.org/genproto/googleapis/type/timeofday"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"vecsink/converters/internal/registry"
)

// A schema may import these files, and google/protobuf's, without a reference.
var (
	//go:embed confluent
	confluentFiles embed.FS

	googleFiles = []protoreflect.FileDescriptor{
		calendarperiod.File_google_type_calendar_period_proto, color.File_google_type_color_proto,
		date.File_google_type_date_proto, datetime.File_google_type_datetime_proto,
		dayofweek.File_google_type_dayofweek_proto, decimal.File_google_type_decimal_proto,
		expr.File_google_type_expr_proto, fraction.File_google_type_fraction_proto,
		interval.File_google_type_interval_proto, latlng.File_google_type_latlng_proto,
		money.File_google_type_money_proto, month.File_google_type_month_proto,
		phone_number.File_google_type_phone_number_proto, postaladdress.File_google_type_postal_address_proto,
		quaternion.File_google_type_quaternion_proto, timeofday.File_google_type_timeofday_proto,
	}
)

// rootFile is a name for the schema itself that no import has.
const rootFile = "<schema>"

func link(schema registry.Schema) (linker.File, error) {
	texts := map[string]string{rootFile: schema.Text}
	for _, ref := range schema.References {
		if !strings.HasPrefix(ref.Name, "google/protobuf/") { // a copy would clash with the one that built-in files import
			texts[ref.Name] = ref.Text
		}
	}
	resolver := protocompile.ResolverFunc(func(path string) (protocompile.SearchResult, error) {
		if text, ok := texts[path]; ok {
			return source(path, text), nil
		}
		return builtIn(path)
	})
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(resolver), MaxParallelism: 1}
	files, err := compiler.Compile(context.Background(), rootFile)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// A registry prints a map as its entry message with this option, which source code may
// not set. Such a message is known by its name and fields instead.
var mapEntryOption = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

// source takes .proto text, or a descriptor in base64: Confluent's clients other than
// Java's register that, and not every registry turns it into text.
func source(path, text string) protocompile.SearchResult {
	var descriptor descriptorpb.FileDescriptorProto
	if raw, err := base64.StdEncoding.DecodeString(text); err == nil && proto.Unmarshal(raw, &descriptor) == nil {
		descriptor.Name = &path
		nameFieldsForJSON(descriptor.GetMessageType())
		return protocompile.SearchResult{Proto: &descriptor}
	}
	return protocompile.SearchResult{Source: strings.NewReader(mapEntryOption.ReplaceAllString(text, ""))}
}

// nameFieldsForJSON supplies what Python's descriptors leave out. The compiler would
// take the missing names for equal ones.
func nameFieldsForJSON(messages []*descriptorpb.DescriptorProto) {
	for _, m := range messages {
		for _, f := range m.GetField() {
			f.JsonName = f.Name
		}
		nameFieldsForJSON(m.GetNestedType())
	}
}

func builtIn(path string) (protocompile.SearchResult, error) {
	for _, file := range googleFiles {
		if file.Path() == path {
			return protocompile.SearchResult{Desc: file}, nil
		}
	}
	file, err := confluentFiles.Open(path)
	if err != nil {
		return protocompile.SearchResult{}, fmt.Errorf("the import %q is neither built in nor among the schema's references", path)
	}
	return protocompile.SearchResult{Source: file}, nil
}

// findMessage looks in a file and in all that it imports.
func findMessage(file linker.File, name protoreflect.FullName, seen map[string]bool) protoreflect.MessageDescriptor {
	if file == nil || seen[file.Path()] {
		return nil
	}
	seen[file.Path()] = true
	found, _ := file.FindDescriptorByName(name).(protoreflect.MessageDescriptor)
	for i := 0; found == nil && i < file.Imports().Len(); i++ {
		found = findMessage(file.FindImportByPath(file.Imports().Get(i).Path()), name, seen)
	}
	return found
}

// messageAt follows the indexes of a record's framing.
func messageAt(file protoreflect.FileDescriptor, indexes []int) (protoreflect.MessageDescriptor, error) {
	// Some clients count the entry types that map fields bring, and others do not.
	for _, countEntries := range []bool{true, false} {
		if found := descend(file.Messages(), indexes, countEntries); found != nil && !found.IsMapEntry() {
			return found, nil
		}
	}
	return nil, fmt.Errorf("the schema has no message at the indexes %v", indexes)
}

func descend(messages protoreflect.MessageDescriptors, indexes []int, countEntries bool) protoreflect.MessageDescriptor {
	position := 0
	for i := range messages.Len() {
		switch m := messages.Get(i); {
		case m.IsMapEntry() && !countEntries:
		case position != indexes[0]:
			position++
		case len(indexes) == 1:
			return m
		default:
			return descend(m.Messages(), indexes[1:], countEntries)
		}
	}
	return nil
}

// metaParam returns one of the params of a field's (confluent.field_meta) option. It reads
// the options as bytes, which is all they are where the schema came as a descriptor.
func metaParam(field protoreflect.FieldDescriptor, key string) string {
	const fieldMeta, params, entryKey, entryValue = 1088, 2, 1, 2
	options, _ := proto.Marshal(field.Options())
	for _, entry := range contents(bytes.Join(contents(options, fieldMeta), nil), params) {
		if string(bytes.Join(contents(entry, entryKey), nil)) == key {
			return string(bytes.Join(contents(entry, entryValue), nil))
		}
	}
	return ""
}

// contents returns each length-delimited value of one field of a message.
func contents(message []byte, field protowire.Number) (values [][]byte) {
	for len(message) > 0 {
		number, o, rest, err := nextOccurrence(message)
		if err == nil && number == field {
			values = append(values, o.data)
		}
		message = rest
	}
	return values
}
