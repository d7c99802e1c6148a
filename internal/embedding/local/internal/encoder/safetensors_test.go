package encoder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func fileOfThree(numberType, data string) []byte {
	header := fmt.Sprintf(`{"__metadata__":{"format":"pt"},"x":{"dtype":%q,"shape":[3],"data_offsets":[0,%d]}}`, numberType, len(data))
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header+data...)
}

func readThree(file []byte) ([]float32, error) {
	f, err := openTensors(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return nil, err
	}
	return f.read("x", []int{3})
}

func TestHalfPrecisionIsWidened(t *testing.T) {
	values, err := readThree(fileOfThree("F16", "\x00\xc1\xff\x7b\x01\x00"))
	require.NoError(t, err)
	require.Equal(t, []float32{-2.5, 65504, 0x1p-24}, values)
	values, err = readThree(fileOfThree("BF16", "\x20\xc0\x80\x3f\x00\x00"))
	require.NoError(t, err)
	require.Equal(t, []float32{-2.5, 1, 0}, values)
	_, err = readThree(fileOfThree("F16", "\x00\x7c\x00\x00\x00\x00"))
	require.ErrorContains(t, err, "not finite")
}

func FuzzSafetensors(f *testing.F) {
	f.Add(fileOfThree("F16", "abcdef"))
	f.Add(fileOfThree("F32", "abcdef"))
	f.Add([]byte("\xff\xff\xff\xff\xff\xff\xff\xff{}"))
	f.Fuzz(func(t *testing.T, file []byte) {
		if values, err := readThree(file); err == nil {
			require.Len(t, values, 3)
		}
	})
}
