package record

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestNumbersStayExact(t *testing.T) {
	require.Equal(t, int64(math.MaxInt64), Number("9223372036854775807").Int())
	require.Equal(t, KindDecimal, Number("9223372036854775808").Kind())
	require.Equal(t, "1.50", Number("1.50").Literal())
	require.Equal(t, "18446744073709551615", Uint(math.MaxUint64).Text())
	require.Equal(t, 19.99, Float32(19.99).Float())

	for literal, want := range map[string]bool{"3.0": true, "3e2": true, "3.0000000000000000001": false, "1e30": false, "1e-999999999": false} {
		_, whole := Number(literal).Whole()
		require.Equal(t, want, whole, literal)
	}
}

func TestAListOfLiteralsIsAVectorWithoutItsRoundedNumbers(t *testing.T) {
	list := NumberList([]byte("0.1, 9007199254740993,-2"), nil)
	require.Equal(t, "[0.1,9007199254740993,-2]", list.Text())
	vector, err := list.Vector()
	require.NoError(t, err)
	require.Equal(t, []float32{0.1, 9007199254740993, -2}, vector)
}
