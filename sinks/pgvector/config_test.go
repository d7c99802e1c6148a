package pgvector

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
)

func TestOtherHostsGetVerifiedTLS(t *testing.T) {
	for text, secured := range map[string]bool{
		"postgres://localhost/shop":                       false,
		"postgres://[::1]:5433/shop":                      false,
		"postgres://localhost/shop?sslmode=require":       true,
		"postgres://db.example/shop":                      true,
		"postgres://db.example/shop?sslmode=prefer":       true,
		"jdbc:postgresql://db.example/shop?ssl=true":      true,
		"postgresql://db.example/shop?sslmode=disable":    false,
		"postgres://db.example/shop?sslmode=verify-ca":    true,
		"postgres://127.0.0.1.example/shop?user=importer": true,
	} {
		t.Setenv("PGPASSWORD", "the worker's own")
		built, err := connector.New(Sink, map[string]string{urlKey: text, userKey: "app"})
		require.NoError(t, err, text)
		c, err := built.(*sink).connectionConfig()
		require.NoError(t, err)
		require.Equal(t, secured, c.TLSConfig != nil && !c.TLSConfig.InsecureSkipVerify, text)
		require.Empty(t, c.Fallbacks)
		require.Empty(t, c.Password)
	}
}

func TestAFaultNamesTheKeyAndQuotesNoneOfTheURL(t *testing.T) {
	for _, text := range []string{
		"postgres://app:dummy-pw-123@127.0.0.1:notaport/db", "host=localhost password=dummy-pw-123", "postgres://app:dummy-pw-123@a:1,b:2/db",
		"postgres://app@localhost/db?dummy-pw-123", "postgres://app@localhost/db?passfile=dummy-pw-123", "postgres://app@localhost/db?sslmode=dummy-pw-123",
	} {
		_, err := connector.New(Sink, map[string]string{urlKey: text})
		require.ErrorContains(t, err, urlKey+": ")
		require.NotContains(t, err.Error(), "dummy")
	}
}

func TestNamesNeverChange(t *testing.T) {
	table := (&sink{}).newTable("items", frameworks["columns"].columns(""))
	for field, want := range map[string]string{
		"id": "id_", "skuCode": "skucode", "Unit Price": "unit_price", "2nd-line": "_2nd_line", "größe": "größe", "xmin": "xmin_", "": "_",
		"embedding": "embedding_", `a"b;`: "a_b_", strings.Repeat("a", 64): strings.Repeat("a", 54) + "_ffe054fe",
	} {
		require.Equal(t, want, table.columnName(field))
	}
}

func FuzzAddressesAndNames(f *testing.F) {
	f.Add("jdbc:postgresql://app:pw@localhost:5432/shop?sslmode=require&currentSchema=a,b")
	f.Add(strings.Repeat("é\x00", 40))
	f.Fuzz(func(t *testing.T, text string) {
		if a, err := parseAddress(text, false); err == nil {
			require.NotEmpty(t, a.host)
			require.NotZero(t, a.port)
		}
		name := identifier(text)
		require.True(t, isName(name), "%q", name)
		require.Equal(t, name, identifier(name))
	})
}
