package inspect

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

func TestASketchIgnoresScaleAndRoundingButNoChange(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	markOf := func(v []float32, expected bool) mark {
		return marksOf([]connector.Object{{Vectors: []connector.Vector{{Dense: v}}}}, expected, func(*connector.Object) bool { return false })[1]
	}
	for range 300 {
		v := make([]float32, 8+random.IntN(1500))
		for i := range v {
			v[i] = float32(random.NormFloat64())
		}
		v[0], v[1] = 3, -3
		rounded, swapped := slices.Clone(v), slices.Clone(v)
		for i, x := range v {
			const halfPrecision = 1<<13 - 1
			rounded[i] = math.Float32frombits((math.Float32bits(x/7) + halfPrecision/2) &^ halfPrecision)
		}
		swapped[0], swapped[1] = v[1], v[0]
		want := markOf(v, true)
		require.True(t, want.fits(markOf(rounded, false)))
		require.False(t, want.fits(markOf(swapped, false)))
		require.False(t, want.fits(markOf(append(v, 0), false)))
	}
}

func TestASieveForgetsNothingAndClaimsLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var s sieve
	for range 100_000 {
		hash := int64(random.Uint64())
		if s.has(hash) {
			t.Fatal("it claims a hash that it never got")
		}
		s.add(hash)
		if !s.has(hash) {
			t.Fatal("it lacks a hash that it got")
		}
	}
}

func TestCausesKeepFieldsAndLoseValues(t *testing.T) {
	for text, want := range map[string]string{
		`field "is[12]": the text "a \"b\"" does not fit the int[] property "is"`: `field "is[…]": the text … does not fit the int[] property "is"`,
		`the number -1.5e3 isn't an int32, at byte 17, and can't be`:              `the number … isn't an int32, at byte …, and can't be`,
		`object 6f0c1d52-8b7e-4c3a-9a41-5d2e7b90c8f3 has 'x y'`:                   `object … has …`,
	} {
		require.Equal(t, want, generalize(text))
	}
}
