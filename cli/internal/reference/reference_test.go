package reference

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
)

func TestTheReferenceIsCurrent(t *testing.T) {
	committed, err := os.ReadFile("../../../CONFIGURATION.md")
	require.NoError(t, err)
	require.Equal(t, Markdown(builtin.Plugins(), builtin.Sources()), string(committed), "run `make docs`")
}
