package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// onEachSet runs a test with each instruction set of this processor.
func onEachSet(t *testing.T, test func(t *testing.T, random func(n int, size float64) []float32)) {
	best := active
	defer func() { active = best }()
	for _, active = range available() {
		source := rand.New(rand.NewPCG(1, 2))
		t.Run(string(active), func(t *testing.T) {
			test(t, func(n int, size float64) []float32 {
				values := make([]float32, n)
				for i := range values {
					values[i] = float32(source.NormFloat64() * size)
				}
				return values
			})
		})
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func TestATileIsTheProductAndTouchesNothingElse(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		for _, depth := range []int{1, 2, 7, 32, 61} {
			a, b := Matrix{random(TileRows*67, 1), 67}, Matrix{random(depth*41, 1), 41}
			c := Matrix{random((TileRows+1)*35, 1), 35}
			want := slices.Clone(c.Values)
			for i := range TileRows {
				for j := range TileColumns {
					want[i*c.Stride+j] = 0
					for k := range depth {
						want[i*c.Stride+j] += a.At(i, k).Values[0] * b.At(k, j).Values[0]
					}
				}
			}
			MultiplyTile(c, a, b, depth)
			require.InDeltaSlice(t, want, c.Values, 1e-4)
		}
	})
}

func TestATileOutsideItsMatrixPanics(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		whole, short := Matrix{random(32*32, 1), 32}, Matrix{random(32*7, 1), 32}
		require.Panics(t, func() { MultiplyTile(short, whole, whole, 32) })
		require.Panics(t, func() { MultiplyTile(whole, short, whole, 32) })
		require.Panics(t, func() { MultiplyTile(whole, whole, short, 32) })
	})
}

func TestLinearIsCloseToTheExactProduct(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		const rows, outputs = 16, 64
		for _, inputs := range []int{32, 96, 384, 1024, 3072} {
			weights, bias := Matrix{random(outputs*inputs, 0.1), inputs}, random(outputs, 1)
			src, dst := Matrix{random(rows*(inputs+3), 5), inputs + 3}, Matrix{random(rows*70, 1), 70}
			// The greatest sum, the greatest single values, and nothing at all.
			copy(src.Row(0, inputs), weights.Row(0, inputs))
			src.Row(1, inputs)[5], weights.Row(1, inputs)[5] = -1e6, -1e4
			weights.Row(3, inputs)[5+inputs/3] = -1e4
			clear(src.Row(2, inputs))
			clear(weights.Row(2, inputs))

			NewLinear(weights.Values, bias).Apply(dst, src, rows, new(Scratch))
			for i := range rows {
				for j := range outputs {
					x, w := src.Row(i, inputs), weights.Row(j, inputs)
					require.InDelta(t, dot(x, w)+float64(bias[j]), dst.Row(i, outputs)[j], 1e-6+3e-4*math.Sqrt(dot(x, x)*dot(w, w)))
				}
			}
		}
	})
}

func TestGELUFollowsTheErrorFunction(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		x := append(random(1020, 3), 0, -1e5, 1e5, 1e-20)
		got := slices.Clone(x)
		GELU(got)
		for i, value := range x {
			require.InDelta(t, float64(value)*(1+math.Erf(float64(value)/math.Sqrt2))/2, got[i], 5e-6)
		}
	})
}

func TestSoftmaxFollowsTheExponential(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		for _, n := range []int{1, 32, 33, 256} {
			for _, size := range []float64{0.1, 5, 300} {
				x := random(n, size)
				if n > 1 {
					x[n-1] = float32(math.Inf(-1))
				}
				want, sum := make([]float64, n), 0.0
				for i, value := range x {
					want[i] = math.Exp(float64(value - slices.Max(x)))
					sum += want[i]
				}
				Softmax(x)
				for i := range x {
					require.InDelta(t, want[i]/sum, x[i], 2e-5)
				}
			}
		}
	})
}

func TestNormCentersAndScalesTheSum(t *testing.T) {
	onEachSet(t, func(t *testing.T, random func(int, float64) []float32) {
		const n = 96
		norm := Norm{Gain: random(n, 1), Bias: random(n, 1), Epsilon: 0.5}
		x, residual := random(n, 2), random(n, 1)
		want, mean, variance := make([]float64, n), 0.0, 0.0
		for i := range x {
			want[i] = float64(x[i] + residual[i])
			mean += want[i] / n
		}
		for _, value := range want {
			variance += (value - mean) * (value - mean) / n
		}
		for i := range want {
			want[i] = (want[i]-mean)/math.Sqrt(variance+0.5)*float64(norm.Gain[i]) + float64(norm.Bias[i])
		}
		norm.Apply(x, residual)
		require.InDeltaSlice(t, want, x, 1e-5)
	})
}
