package jsonvalue

import (
	"encoding/json"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// requireLikeStrconv checks both readings of a packed list against the standard parser.
func requireLikeStrconv(t *testing.T, texts []string, separator string) {
	t.Helper()
	text := "[" + strings.Join(texts, separator) + "]"
	padded := []byte(text + strings.Repeat("7", lookahead))
	list, length := NumberList(padded)
	require.Equal(t, len(text), length)
	vector, items := make([]float32, list.Len()), list.Items()
	require.True(t, scanFloat32s(vector, padded[1:]))
	require.Len(t, vector, len(texts))
	for i, literal := range texts {
		want, _ := strconv.ParseFloat(literal, 64)
		if math.Float32bits(vector[i]) != math.Float32bits(float32(want)) || items[i].Float() != want {
			t.Fatalf("%s: got %v and %v, want %v", literal, vector[i], items[i].Float(), want)
		}
	}
}

func TestVectorsAreParsedLikeStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	literals := []string{"0", "-0", "-0.0", "1", "16777217", "1e39", "-1E-50", "0.00000000000000000000001", "123456789012345678901234.5", "9999999999999999999"}
	for range 30_000 {
		f := random.NormFloat64() * math.Pow10(random.IntN(12)-8)
		literals = append(literals,
			strconv.FormatFloat(f, 'f', random.IntN(24), 64), strconv.FormatFloat(f, 'g', -1, 32), strconv.FormatFloat(float64(float32(f)), 'f', -1, 64))

		// Halfway between two float32s is where a quotient that is slightly off would round the wrong way.
		low := float32(random.Float64() * math.Pow10(-random.IntN(8)))
		halfway := (float64(low) + float64(math.Nextafter32(low, 2))) / 2
		for _, near := range []float64{halfway, math.Nextafter(halfway, 0), math.Nextafter(halfway, 2)} {
			literals = append(literals, big.NewFloat(near).Text('f', 15+random.IntN(12)))
		}
	}
	requireLikeStrconv(t, literals, ",")
	requireLikeStrconv(t, literals[:1000], ", ")
	requireLikeStrconv(t, literals[:1000], "\n ,\t")
}

func TestAListWithAnyByteChangedIsReadOnlyIfItIsJSON(t *testing.T) {
	const valid = "[0.12345678, -0.1234567890123456789,1.5,-2.25e-3,0.5]"
	for at := 1; at < len(valid)-1; at++ {
		for b := range 256 {
			text := []byte(valid + strings.Repeat(",", lookahead))
			text[at] = byte(b)
			list, length := NumberList(text)
			var want []json.Number
			read := json.Unmarshal(text[:strings.IndexByte(string(text), ']')+1], &want) == nil && len(want) > 0
			require.Equal(t, read, length > 0, "%q", text)
			rounded := make([]float32, list.Len())
			require.True(t, !read || scanFloat32s(rounded, text[1:]))
			for i := 0; read && i < len(want); i++ {
				wide, _ := want[i].Float64()
				require.Equal(t, float32(wide), rounded[i], "%q", text)
			}
		}
	}
}

func FuzzNumberList(f *testing.F) {
	f.Add("-0.012345678918063641", "1e5")
	number := regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	f.Fuzz(func(t *testing.T, a, b string) {
		if number.MatchString(a) && number.MatchString(b) {
			requireLikeStrconv(t, []string{a, b}, ",")
		} else if _, length := NumberList([]byte("[" + a + "]" + strings.Repeat(b, lookahead))); length > 0 && !strings.Contains(a, "]") {
			require.True(t, json.Valid([]byte("["+a+"]")), a)
		}
	})
}
