package rows

import (
	"cmp"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"vecsink/record"
)

func newReader(t *testing.T, o Options) *Reader {
	o.Format, o.MaxBytes = cmp.Or(o.Format, CSV), cmp.Or(o.MaxBytes, 1<<20)
	r, err := NewReader(o)
	require.NoError(t, err)
	return r
}

// collect reads each message as its key, if any, a space and its value.
func collect(r *Reader, input io.Reader) (lines []string, err error) {
	err = r.Read(input, func(m record.Message) error {
		lines = append(lines, strings.TrimSpace(string(m.Key)+" "+string(m.Value)))
		return nil
	})
	return lines, err
}

func read(t *testing.T, input string, o Options) (lines, notes []string) {
	r := newReader(t, o)
	notes, err := r.Check(func() io.Reader { return strings.NewReader(input) })
	require.NoError(t, err)
	lines, err = collect(r, strings.NewReader(input))
	require.NoError(t, err)
	return lines, notes
}

func fixture(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return string(data)
}

func TestEveryExportGivesTheSameRecords(t *testing.T) {
	want := []string{
		`00123 {"sku":"00123","title":"Salt, Smoke and Rye","price":12.5,"pages":320,"in_stock":true,"serial":"9007199254740993123","published":"2021-03-04","vector":[0.1, -0.2, 0.3]}`,
		`00124 {"sku":"00124","title":"Café Müller","price":1234.75,"pages":1200,"in_stock":false,"serial":"9007199254740993124","published":"2019-12-25","vector":[0.4, 0.5, 0.6]}`,
		`10125 {"sku":"10125","title":"The \"Quiet\" Coast","price":-8,"pages":null,"in_stock":true,"serial":"17","published":"2020-01-02","vector":[1, 0, 0]}`,
	}
	for name, decimal := range map[string]string{"books.csv": "", "pandas.csv": "", "utf16-tabs.csv": "", "spreadsheet.csv": ","} {
		got, _ := read(t, fixture(t, name), Options{Key: "sku", Decimal: decimal})
		require.Equal(t, want, got, name)
	}
}

func TestJSONLinesPassAsTheyAre(t *testing.T) {
	clean := fixture(t, "books.jsonl")
	lines := strings.Split(clean, "\n")
	got, _ := read(t, "\ufeff"+strings.ReplaceAll(clean, "\n", "\r\n\r\n"), Options{Format: JSONLines, Key: "serial"})
	require.Equal(t, []string{"9007199254740993123 " + lines[0], "17 " + lines[1]}, got)
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		input      string
		options    Options
		want, note string
	}{
		{"a\n1\nx\n", Options{}, `{"a":"1"} {"a":"x"}`, `line 3: "x" in the column "a" makes all of it text`},
		{"a\n1\ntrue\n", Options{}, `{"a":"1"} {"a":"true"}`, "another type"},
		{"a\n1\n+4930\n", Options{}, `{"a":"1"} {"a":"+4930"}`, "would change as a number"},
		{"a\n9007199254740992\n.5\n", Options{}, `{"a":9007199254740992} {"a":0.5}`, ""},
		{"a\n9007199254740993\n", Options{}, `{"a":"9007199254740993"}`, ""},
		{"a\n$5\n", Options{}, `{"a":"$5"}`, "has a unit"},
		{"a\n1.23457E+18\n", Options{}, `{"a":1.23457E+18}`, "cut short"},
		{"a\nNA\nDE\n", Options{}, `{"a":"NA"} {"a":"DE"}`, ""},
		{"a\nNA\n1\n", Options{Nulls: []string{"NA"}}, `{"a":null} {"a":1}`, ""},
		{"a\n1.10\n", Options{AsText: []string{"a"}}, `{"a":"1.10"}`, ""},
		{"a\n\"1,234.5\"\n", Options{Decimal: "."}, `{"a":1234.5}`, ""},
		{"a, b\nx, \"y,\nz\"\n", Options{}, `{"a":"x","b":"y,\nz"}`, ""},
		{"sep=;\na;b;\n1;2;\n", Options{}, `{"a":1,"b":2}`, ""},
		{"Stock\n\na,b\n1,2\n", Options{}, `{"a":1,"b":2}`, `"Stock", is left out`},
		{"5\" disks\na,b\n1,2\n", Options{HeaderLine: 2}, `{"a":1,"b":2}`, ""},
		{",a\n7,x\n", Options{Index: "id", Key: "id"}, `7 {"id":7,"a":"x"}`, ""},
		{",a\n7,x\n", Options{Index: "-"}, `{"a":"x"}`, ""},
		{"a\nCaf\xe9\n", Options{Encoding: "windows-1252"}, `{"a":"Café"}`, ""},
		{"a,b\n12.0,x\n", Options{Key: "a", Delete: true}, `12`, ""},
		{`{"a":{"b":"k"}}`, Options{Format: JSONLines, Key: "a.b"}, `k {"a":{"b":"k"}}`, ""},
		{"one, two\r\n\r\nthree", Options{Format: Text}, `one, two three`, ""},
	} {
		got, notes := read(t, c.input, c.options)
		require.Equal(t, c.want, strings.Join(got, " "), c.input)
		require.Equal(t, c.note == "", len(notes) == 0, "%q: %q", c.input, notes)
		require.Contains(t, strings.Join(notes, "\n"), c.note, c.input)
	}
}

func TestCheckNamesTheLineTheValueAndTheWayOut(t *testing.T) {
	for _, c := range []struct {
		input   string
		options Options
		want    string
	}{
		{"a;b\nx;1,5\n", Options{}, `line 2: "1,5" .*--decimal ,`},
		{"a;b\nx;1.234\n", Options{}, `line 2: "1.234" .*thousands.*--decimal`},
		{"a;b\nx;1,5\ny;1.5\n", Options{Decimal: ","}, `line 3: "1.5" .*--text "b"`},
		{"a\n1\nN/A\n", Options{}, `line 3: "N/A" .*--null "N/A"`},
		{"a\n[0.1 0.2 ... 0.9]\n", Options{}, `line 2: "\[0.1 .*tolist`},
		{"a,b;c\n1,2;3\n", Options{}, `--delimiter`},
		{"text\nhello, world\nbye, now\n", Options{}, `line 1: "text" .*--header-line 2.*quotes`},
		{"1,x\n2,y\n", Options{}, `line 1: "1" looks like a value`},
		{"a,a\n1,2\n", Options{}, `line 1: two columns are named "a"`},
		{"a,b\n1,2\n3\n", Options{}, `line 3: "3" has 1 cells`},
		{"a,b\n1,2\na,b\n", Options{}, `line 3 repeats the header`},
		{"a,b,c\nx,y,2\nTotal,,2\n", Options{}, `line 3: "Total" .*--text "a"`},
		{",a\n7,x\n", Options{}, `line 2: .*"7".*--index NAME`},
		{"a,b\n1,\"x\n2,y\n", Options{}, `line 2: in cell 2, .*double each quote`},
		{"a,b\n1,\"" + strings.Repeat("x\n", 5<<20), Options{}, `after line 1 .*close the quote`},
		{"a\nCaf\xe9\n", Options{}, `line 2: "Caf\\xe9" .*--encoding`},
		{"a,b\r1,2\r", Options{}, `line 1: .*carriage return`},
		{"a,b\n1,2\n,3\n", Options{Key: "a"}, `line 3: the key "a" is empty`},
		{"a,b\n1,2\n", Options{Key: "id"}, `no column is named "id"; use one of \["a" "b"\]`},
		{"a\nx\nlonger text\n", Options{MaxBytes: 12}, `line 3: .*--max-record-bytes`},
		{"{}\n\n{\"a\":\n", Options{Format: JSONLines}, `line 3: .*not valid JSON`},
		{`[{"a":1}]`, Options{Format: JSONLines}, `line 1: .*array.*jq`},
		{`{"a":null}`, Options{Format: JSONLines, Key: "a"}, `line 1: the key "a" is null`},
	} {
		_, err := newReader(t, c.options).Check(func() io.Reader { return strings.NewReader(c.input) })
		require.Error(t, err, c.want)
		require.Regexp(t, c.want, err.Error())
	}
}

func TestALineThatAFailedReadCutsShortIsNoRecord(t *testing.T) {
	input := io.MultiReader(strings.NewReader("whole\nha"), iotest.ErrReader(os.ErrClosed))
	got, err := collect(newReader(t, Options{Format: Text}), input)
	require.ErrorIs(t, err, os.ErrClosed)
	require.Equal(t, []string{"whole"}, got)
}
