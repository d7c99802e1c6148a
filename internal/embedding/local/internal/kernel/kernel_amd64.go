package kernel

import (
	"math"

	"golang.org/x/sys/cpu"
)

const (
	avx2   instructionSet = "AVX2"
	avx512 instructionSet = "AVX-512"
	// paired is AVX-512 that trades multiplications for additions: see integerLinear.
	paired instructionSet = "AVX-512 paired"
)

// available lists the instruction sets of this processor, the best first.
func available() []instructionSet {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasFMA:
		return []instructionSet{portable}
	case !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512VNNI:
		return []instructionSet{avx2, portable}
	case vendor() == amd: // AMD adds integers on execution units that would otherwise be idle.
		return []instructionSet{paired, avx512, avx2, portable}
	}
	return []instructionSet{avx512, paired, avx2, portable}
}

// amd is the start of "AuthenticAMD", as vendor returns it.
const amd = 'A' | 'u'<<8 | 't'<<16 | 'h'<<24

func vendor() uint32

// NewLinear takes a row of weights for each value of bias. Both widths are multiples of TileColumns.
func NewLinear(weights, bias []float32) Linear {
	if active == portable {
		return newFloatLinear(weights, bias)
	}
	return newIntegerLinear(weights, bias)
}

// MultiplyTile sets a tile of c to the product of depth columns of a and depth rows of b.
func MultiplyTile(c, a, b Matrix, depth int) {
	switch active {
	case avx512, paired:
		floatTileAVX512(c.checkedPointer(TileRows, TileColumns), c.Stride, a.checkedPointer(TileRows, depth), a.Stride, b.checkedPointer(depth, TileColumns), b.Stride, depth)
	case avx2:
		multiplyByQuarters(c, a, b, depth)
	default:
		multiplyTilePortable(c, a, b, depth)
	}
}

// vectorised reports whether the assembly row kernels can process x.
func vectorised(x []float32) bool {
	return active != portable && len(x) > 0 && len(x)%TileColumns == 0
}

// Add adds y to x, and returns the sum of the results.
func Add(x, y []float32) float32 {
	if vectorised(x) {
		return addAVX2(x, y[:len(x)])
	}
	return addPortable(x, y)
}

// GELU applies the Gaussian error linear unit in place.
func GELU(x []float32) {
	if vectorised(x) {
		geluAVX2(x, &erfTerms, 1/math.Sqrt2, erfFlat, 0.5)
		return
	}
	geluPortable(x)
}

// Softmax turns scores into weights that sum to 1, in place.
func Softmax(x []float32) {
	switch {
	case !vectorised(x):
		softmaxPortable(x)
	case active == avx2:
		softmaxAVX2(x, &exp2Terms, math.Log2E, minExponent)
	default:
		softmaxAVX512(x, &exp2Terms, math.Log2E, minExponent)
	}
}

func squares(x []float32, center float32) float32 {
	if vectorised(x) {
		return squaresAVX2(x, center)
	}
	return squaresPortable(x, center)
}

func rescale(x []float32, center, factor float32, gain, bias []float32) {
	if vectorised(x) {
		rescaleAVX2(x, gain, bias, center, factor)
		return
	}
	rescalePortable(x, center, factor, gain, bias)
}

//go:noescape
func floatTileAVX512(c *float32, cStride int, a *float32, aStride int, b *float32, bStride, depth int)

//go:noescape
func integerTileAVX512(c *float32, cStride int, a, b *int16, depth int, rowScales, columnScales, bias *float32)

//go:noescape
func integerTileAVX2(c *float32, cStride int, a, b *int16, depth int, rowScales, columnScales, bias *float32)

//go:noescape
func addAVX2(x, y []float32) float32

//go:noescape
func squaresAVX2(x []float32, center float32) float32

//go:noescape
func rescaleAVX2(x, gain, bias []float32, center, factor float32)

//go:noescape
func roundAVX2(dst []int16, src []float32, factor float32)

//go:noescape
func geluAVX2(x []float32, terms *[7]float32, factor, flat, half float32)

//go:noescape
func softmaxAVX2(x []float32, terms *[6]float32, log2E, least float32)

//go:noescape
func softmaxAVX512(x []float32, terms *[6]float32, log2E, least float32)

//go:noescape
func pairedTileAVX512(c *float32, cStride int, a, b *int16, third int, rowScales, columnScales, bias *float32, rowOffsets, columnOffsets *int32)

//go:noescape
func dotAVX2(x, y []int16) int32
