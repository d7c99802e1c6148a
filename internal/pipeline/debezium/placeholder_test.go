package debezium

import (
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/jsonvalue"
	"vecsink/record"
)

func TestThePlaceholderInEachColumnType(t *testing.T) {
	gone, err := ParsePlaceholder("gone")
	require.NoError(t, err)
	for text, want := range map[string]bool{
		`"gone"`: true, `"Z29uZQ=="`: true, `["gone"]`: true, `{"gone": "gone"}`: true, `[103, 111, 110, 101]`: true,
		`["` + record.NameUUID([]byte("gone")).String() + `"]`: true,
		`"{\"gone\":\"gone\"}"`:                                true, `"676f6e65"`: true, `["Z29uZQ=="]`: true,
		`"gone too"`: false, `["gone", "x"]`: false, `[103, 111, 110, 102]`: false, `[]`: false, `null`: false, `{"a": "gone"}`: false,
	} {
		v, err := new(jsonvalue.Decoder).Decode([]byte(text))
		require.NoError(t, err)
		require.Equal(t, want, gone.Is(v), text)
	}
	require.True(t, gone.Is(record.Bytes([]byte("gone"))))
}

func TestAPlaceholderInHex(t *testing.T) {
	p, err := ParsePlaceholder("hex:00ff41")
	require.NoError(t, err)
	require.True(t, p.Is(record.Bytes([]byte{0, 0xff, 'A'})))
	require.True(t, p.Is(record.String("\x00\ufffdA")), "as Java decodes it for a text column")
	require.True(t, p.Is(record.String("AP9B")))
	require.True(t, p.Is(record.List([]record.Value{record.Int(0), record.Int(-1), record.Int(65)})))
	require.False(t, p.Is(record.String("A")))

	_, err = ParsePlaceholder("hex:0g")
	require.ErrorContains(t, err, "hexadecimal")
}
