package transforms

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
)

func FuzzPathsAndLiterals(f *testing.F) {
	for _, seed := range []string{"a.`b.c`.d", "`a\\`.b`", "-1.5e3", "true", "2024-10-04"} {
		f.Add(seed)
	}
	config := configparser.New(map[string]string{syntaxKey.Name: "V2"}).Section("", []connector.Key{syntaxKey})
	f.Fuzz(func(t *testing.T, text string) {
		if steps, err := parsePath(config, "field", text); !strings.Contains(text, "`") {
			require.NoError(t, err)
			require.Equal(t, text, strings.Join(steps, "."))
		}
		if v := inferLiteral(text); v.IsNumber() {
			require.True(t, v.IsFinite(), "%q", text)
		}
	})
}
