package rows

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/record"
)

func FuzzAFileThatPassesItsCheckGivesJSON(f *testing.F) {
	f.Add([]byte("\ufeffTitle\r\n\r\n;id;price\r\n0;007;\"1,5\"\r\n"), true)
	f.Add([]byte("id,note\n1,\"two\nlines\"\n,,\n9007199254740993,true\n"), true)
	f.Add([]byte("{\"id\": 1}\n\n{\"id\": [2]}\n"), false)
	f.Fuzz(func(t *testing.T, file []byte, table bool) {
		reader, err := NewReader(Options{Format: map[bool]string{true: CSV, false: JSONLines}[table], MaxBytes: 1 << 16})
		require.NoError(t, err)
		if _, err := reader.Check(func() io.Reader { return bytes.NewReader(file) }); err != nil {
			return
		}
		require.NoError(t, reader.Read(bytes.NewReader(file), func(m record.Message) error {
			require.True(t, m.Value == nil || json.Valid(m.Value), "%q", m.Value)
			return nil
		}))
	})
}
