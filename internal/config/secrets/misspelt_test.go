package secrets_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/builtin"
	"vecsink/connector"
	"vecsink/internal/config/secrets"
	"vecsink/internal/kafka/kafkaclient"
)

// slipsOf returns the name with each letter left out, doubled, replaced, or changed with the next.
func slipsOf(name string) (slips []string) {
	for i := range len(name) {
		slips = append(slips, name[:i]+name[i+1:], name[:i+1]+name[i:], name[:i]+"q"+name[i+1:])
		if i > 0 {
			slips = append(slips, name[:i-1]+name[i:i+1]+name[i-1:i]+name[i+1:])
		}
	}
	return slips
}

func keysOf[T any](plugins []connector.Plugin[T]) (keys []connector.Key) {
	for _, plugin := range plugins {
		keys = append(keys, plugin.Keys...)
	}
	return keys
}

func TestEveryMisspellingOfASecretKeyIsMasked(t *testing.T) {
	plugins := builtin.Plugins()
	keys := slices.Concat(keysOf(plugins.Sinks), keysOf(plugins.Converters), keysOf(plugins.Transforms), keysOf(plugins.VectorStrategies), kafkaclient.Keys)
	declared, undeclared, tried := secrets.NewFinder(keys), secrets.NewFinder(nil), 0
	for _, key := range keys {
		// A key of a plugin that is misspelt or switched off is not declared either. Certificates are public.
		isCertificates := undeclared.MaskValue(key.Name, "s3cret") != secrets.Mask && key.Type == connector.Password
		if isCertificates {
			require.Contains(t, key.Name, "certificate")
		}
		if key.Type != connector.Password {
			continue
		}
		for _, slip := range slipsOf(key.Name) {
			tried++
			require.Equal(t, secrets.Mask, declared.MaskValue(slip, "s3cret"), slip)
			require.True(t, isCertificates || undeclared.MaskValue(slip, "s3cret") == secrets.Mask, slip)
		}
	}
	require.Greater(t, tried, 1000)

	for _, madeUp := range []string{"weaviate.key", "weaviate.auth.key", "WEAVIATE_API_KYE", "connection.pwd", "connection.pass", "weaviate.header"} {
		require.Equal(t, secrets.Mask, undeclared.MaskValue(madeUp, "s3cret"), madeUp)
	}
	for _, harmless := range []string{
		"batch.sise", "weaviate.connection.uri", "embedding.modle", "value.converter.schemas.enable", "consumer.override.ssl.keystore.type",
		"consumer.override.max.poll.records", "transforms.unwrap.add.headers", "table.select", "kafka.topic", "tenant.headr", "key.converter",
	} {
		require.Equal(t, "shown", declared.MaskValue(harmless, "shown"), harmless)
	}
	require.Equal(t, "true", declared.MaskValue("transforms.unwrap.drop.fields.from.key", "true"))
}
