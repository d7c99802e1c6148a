package providers

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/config/configparser"
)

func FuzzReferences(f *testing.F) {
	f.Add("a ${env:FUZZED} ${env::FUZZED} ${other:x} ${topic} ${")
	f.Setenv("FUZZED", "secret")
	set := Parse(configparser.New(map[string]string{
		"config.providers.env.class": "EnvVarConfigProvider", "config.providers.env.param.allowlist.pattern": "FUZZED",
	}), []string{"env"})
	f.Fuzz(func(t *testing.T, text string) {
		if resolved := set.Resolve(map[string]string{"key": text}); !strings.Contains(text, "${env:") {
			require.Equal(t, text, resolved.Values["key"])
		} else {
			for _, fetched := range resolved.Fetched["key"] {
				require.Equal(t, "secret", fetched)
			}
		}
	})
}
