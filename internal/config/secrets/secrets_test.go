package secrets_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/secrets"
)

var finder = secrets.NewFinder([]connector.Key{
	{Name: "login", Type: connector.Password}, {Name: "url", Type: connector.String, Address: true}, {Name: "token.secret.mode", Type: connector.String},
})

func TestMaskValue(t *testing.T) {
	const asTyped = ""
	for _, c := range []struct{ key, value, want string }{
		{"login", "s3cret", secrets.Mask},
		{"login", "s3cret${env:A}", secrets.Mask},
		{"login", "A=${env:A},B=s3cret", secrets.Mask},
		{"login", "${file:/a/b:c}", asTyped},
		{"login", "${env:USER}:${env:PASSWORD}", asTyped},
		{"login", "A=${env:A}, Authorization=Bearer ${env:B}", asTyped},
		{"login", `M required username="u" password="${file:/a/b:c}";`, asTyped},
		{"login", `M required username="${env:U}" password="s3cret";`, secrets.Mask},
		{"login", `M required password="s3cret" password="${env:P}";`, secrets.Mask},
		{"login", `M required password="${env:P}"; // s3cret`, secrets.Mask},
		{"undeclared.pasword.api.key", "s3cret", secrets.Mask},
		{"token.secret.mode", "on", asTyped},
		{"url", "http://h:1/a,http://u:s3@cret@h:2/b", "http://h:1/a,http://u:[hidden]@h:2/b"},
		{"url", "postgres://u@tenant:s3/cret@h/db", "postgres://u@tenant:[hidden]@h/db"},
		{"url", "jdbc:x://h/db?user=u&Password=s3cret&ssl=1", "jdbc:x://h/db?user=u&Password=[hidden]&ssl=1"},
		{"url", "host=h password=s3cret user=u", "host=h password=[hidden] user=u"},
		{"url", "https://${env:U}:${file:/a/b:c}@h", asTyped},
		{"url", "https://${env:USER_INFO}@h", asTyped},
	} {
		require.Equal(t, cmp.Or(c.want, c.value), finder.MaskValue(c.key, c.value))
	}
}

func TestRedactionFindsPiecesAndEscapedForms(t *testing.T) {
	for _, c := range []struct{ key, value, quoted string }{
		{"login", "s3cret\n", "s3cret"},
		{"login", "X-Key=first, Authorization=Bearer s3cret", "s3cret"},
		{"login", "token-one,token-two", "token-two"},
		{"login", "user:s3,cr=et", "s3,cr=et"},
		{"login", "user:s3cret", "dXNlcjpzM2NyZXQ="},
		{"login", `M required username=user clientSecret='s3\'cret';`, "s3'cret"},
		{"login", `s3"cr et`, `s3\"cr et`},
		{"login", `s3"cr et`, `s3%22cr+et`},
		{"login", "s3<cret", `s3\u003ccret`},
		{"url", "https://user:s3%2Fcret@h", "s3/cret"},
		{"url", "https://user:s3cret@h", "dXNlcjpzM2NyZXQ="},
	} {
		redactor := secrets.NewRedactor(finder.Secrets(map[string]string{c.key: c.value}))
		require.Equal(t, "user sent [hidden].", redactor.Redact("user sent "+c.quoted+"."), c.value)
	}
}

func TestRedactionLeavesTheNameOfAReferenceThatFailed(t *testing.T) {
	const fault = "${env:CLOUD_KAFKA_SECRET}: the variable is not set"
	for value, secret := range map[string]string{
		"${env:CLOUD_KAFKA_SECRET}":                                                      "",
		"${env:CLOUD_KAFKA_SECRET}:${env:OTHER}":                                         "",
		`M required username="u" password="${env:CLOUD_KAFKA_SECRET}";`:                  "",
		"bo:s3cret,ann:${env:CLOUD_KAFKA_SECRET}":                                        "s3cret",
		`M required password="s3cret" clientSecret="${env:CLOUD_KAFKA_SECRET}" scope=a;`: "s3cret",
	} {
		redactor := secrets.NewRedactor(finder.Secrets(map[string]string{"login": value}))
		require.Equal(t, fault, redactor.Redact(fault), value)
		if secret != "" {
			require.Equal(t, secrets.Mask, redactor.Redact(secret), value)
		}
	}
}

func TestRedactionFindsASecretThatWasCutShort(t *testing.T) {
	redactor := secrets.NewRedactor([]string{"0123456789abcdefghijklmnop", "http://127.0.0.1:8080"})
	require.Equal(t, `"[hidden]…" and [hidden]`, redactor.Redact(`"0123456789abcdefgh…" and 0123456789abcdef`))
	require.Equal(t, "0123456789 at http://127.0.0.1:9090", redactor.Redact("0123456789 at http://127.0.0.1:9090"))
}

func TestRedactionDoesNotTellHowMuchOfAGuessIsRight(t *testing.T) {
	for known, rest := range map[string]string{
		`org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="`: `s3cret";`,
		"Authorization=Bearer ":  "s3cret-token",
		"eyJhbGciOiJIUzI1NiJ9.":  "s3cret.signature",
		"https://hooks.example/": "s3cret",
	} {
		redactor := secrets.NewRedactor(finder.Secrets(map[string]string{"login": known + rest}))
		for _, ending := range []string{"", "!", "…", `" is no number`, "zz"} {
			right, wrong := redactor.Redact(known+"s3"+ending), redactor.Redact(known+"x7"+ending)
			require.Equal(t, right, strings.Replace(wrong, "x7", "s3", 1), known)
		}
		require.Equal(t, "[hidden]… is refused", redactor.Redact(known+"s3c… is refused"))
		require.Equal(t, "no org.apache.kafka.connect.Thing", redactor.Redact("no org.apache.kafka.connect.Thing"))
	}
}

func TestRedactionMasksASecretThatBeginsWithinAMask(t *testing.T) {
	redactor := secrets.NewRedactor([]string{"0123456789abcdefghijk", "second-secret"})
	require.Equal(t, "[hidden].", redactor.Redact("0123456789abcdef,second-secret."))
}

func TestAReplyConfirmsNoGuess(t *testing.T) {
	redactor := secrets.NewRedactor([]string{`s3"cret`, "other-secret"})
	require.Equal(t, `"a s3\"cret" and [hidden]`, redactor.RedactReply(`"a s3\"cret" and other-secret`, []string{`a s3"cret`, "other"}))
}

func TestUnmask(t *testing.T) {
	type config = map[string]string
	stored := config{"login": "s3cret", "url": "https://u:pass@h"}
	masked, none := finder.MaskConfig(stored), secrets.NewFinder(nil)
	same := secrets.Change{ShownBefore: finder, ShownAfter: finder, RunBefore: finder, RunAfter: finder}
	restored, faults := secrets.Unmask(masked, stored, same)
	require.Empty(t, faults)
	require.Equal(t, stored, restored)

	for _, c := range []struct {
		sent   config
		change secrets.Change
		cause  string
	}{
		{config{"login": secrets.Mask, "url": "https://other"}, same, "url has changed"},
		{config{"login": secrets.Mask}, same, "url has changed"},
		{config{"url": "https://u:[hidden]@other"}, same, "no stored secret"},
		{config{"copy": secrets.Mask, "url": stored["url"]}, same, "no stored secret"},
		{masked, secrets.Change{ShownBefore: finder, ShownAfter: finder, RunBefore: none, RunAfter: finder}, "url has changed"},
		{masked, secrets.Change{ShownBefore: finder, ShownAfter: none, RunBefore: finder, RunAfter: none}, "would not keep this secret hidden"},
	} {
		result, faults := secrets.Unmask(c.sent, stored, c.change)
		require.NotEmpty(t, faults, c.sent)
		require.Contains(t, faults[0].Message, c.cause)
		require.Equal(t, c.sent, result)
	}
}
