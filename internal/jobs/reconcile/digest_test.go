package reconcile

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
	object := func(v []float32) *connector.Object { return &connector.Object{Vectors: []connector.Vector{{Dense: v}}} }
	stored := func(v []float32) digest { return storedDigests(object(v))[1] }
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
		want := expectedDigests(object(v), false)[1]
		require.True(t, want.matches(stored(rounded)))
		require.False(t, want.matches(stored(swapped)))
		require.False(t, want.matches(stored(append(v, 0))))
	}
}

func TestABloomFilterForgetsNothingAndClaimsLittle(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var s BloomFilter
	for range 100_000 {
		hash := int64(random.Uint64())
		if s.Has(hash) {
			t.Fatal("it claims a hash that it never got")
		}
		s.Add(hash)
		if !s.Has(hash) {
			t.Fatal("it lacks a hash that it got")
		}
	}
}
