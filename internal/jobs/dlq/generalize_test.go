package dlq

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCausesKeepFieldsAndLoseValues(t *testing.T) {
	for text, want := range map[string]string{
		`field "is[12]": the text "a \"b\"" does not fit the int[] property "is"`: `field "is[…]": the text … does not fit the int[] property "is"`,
		`the number -1.5e3 isn't an int32, at byte 17, and can't be`:              `the number … isn't an int32, at byte …, and can't be`,
		`object 6f0c1d52-8b7e-4c3a-9a41-5d2e7b90c8f3 has 'x y'`:                   `object … has …`,
	} {
		require.Equal(t, want, generalize(text))
	}
}
