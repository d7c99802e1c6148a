package kernel

import (
	"math"
	"slices"
)

// An integerLinear rounds weights and inputs to 16-bit integers, which x86 multiplies at
// up to twice the rate of floats.
//
// The paired form saves a third of the multiplications with Winograd's identity. For inputs
// x and weights w from the first two thirds of a row,
//
//	x₁w₁ + x₂w₂ = (x₁+w₂)(x₂+w₁) - x₁x₂ - w₁w₂
//
// and the last two terms are summed once for each row, as its offset. The sums are the same.
type integerLinear struct {
	inputs int
	paired bool
	// panels has TileColumns outputs at a time: for every two inputs, each output's two weights.
	panels       []int16
	offsets      []int32
	scales, bias []float32
}

// Scratch holds buffers that Apply reuses between calls.
type Scratch struct {
	rounded []int16
	offsets []int32
	scales  []float32
}

// roundedLength is the Euclidean length that every row is scaled to before it is rounded. So
// no sum of two values overflows 16 bits and, by the Cauchy-Schwarz inequality, no sum of products overflows 32.
const roundedLength = 16000

// round writes src to dst as integers. scale is the factor that converts them back.
func (l *integerLinear) round(dst []int16, src []float32) (scale float32, offset int32) {
	length := float32(math.Sqrt(float64(squares(src, 0))))
	scale = max(length, 1e-15) / roundedLength
	roundAVX2(dst[:len(src)], src, 1/scale)
	if third := l.inputs / 3; l.paired {
		offset = -dotAVX2(dst[:third], dst[third:2*third])
	}
	return scale, offset
}

func newIntegerLinear(weights, bias []float32) Linear {
	inputs := len(weights) / len(bias)
	l := &integerLinear{
		inputs: inputs, paired: active == paired && inputs%3 == 0, bias: bias,
		panels: make([]int16, len(weights)), offsets: make([]int32, len(bias)), scales: make([]float32, len(bias)),
	}
	rounded := make([]int16, inputs)
	for output := range bias {
		l.scales[output], l.offsets[output] = l.round(rounded, weights[output*inputs:][:inputs])
		column := l.weightsOf(output)
		for k := 0; k < inputs; k += 2 {
			column[k*TileColumns], column[k*TileColumns+1] = rounded[k], rounded[k+1]
		}
	}
	return l
}

// weightsOf returns panels from an output's first weight on.
func (l *integerLinear) weightsOf(output int) []int16 {
	return l.panels[output/TileColumns*TileColumns*l.inputs+output%TileColumns*2:]
}

func sized[T any](values []T, n int) []T { return slices.Grow(values[:0], n)[:n] }

func (l *integerLinear) Apply(dst, src Matrix, rows int, s *Scratch) {
	s.rounded, s.offsets, s.scales = sized(s.rounded, rows*l.inputs), sized(s.offsets, rows), sized(s.scales, rows)
	for row := range rows {
		s.scales[row], s.offsets[row] = l.round(s.rounded[row*l.inputs:], src.Row(row, l.inputs))
	}
	height, width := TileRows, TileColumns
	if active == avx2 {
		height, width = narrowRows, narrowColumns
	}
	for column := 0; column < len(l.bias); column += width {
		b, scales, bias := &l.weightsOf(column)[0], &l.scales[column], &l.bias[column]
		for row := 0; row < rows; row += height {
			c, a := dst.At(row, column).checkedPointer(height, width), &s.rounded[row*l.inputs]
			switch {
			case l.paired:
				pairedTileAVX512(c, dst.Stride, a, b, l.inputs/3, &s.scales[row], scales, bias, &s.offsets[row], &l.offsets[column])
			case active == avx2:
				integerTileAVX2(c, dst.Stride, a, b, l.inputs, &s.scales[row], scales, bias)
			default:
				integerTileAVX512(c, dst.Stride, a, b, l.inputs, &s.scales[row], scales, bias)
			}
		}
	}
}
