package jaas_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/internal/kafka/jaas"
)

// passwords holds valid logins, each with its password.
var passwords = map[string]string{
	`a.b.Module required username="u" password="p";`:                 "p",
	"M\tOPTIONAL\r\n  password = 'it\"s' ;\n":                        `it"s`,
	`M Sufficient password=bare-word_1.$;`:                           "bare-word_1.$",
	`M requisite password="a;b=c/*d//e";`:                            "a;b=c/*d//e",
	`M required password="q\"b\\t\tn\nx\qé\é";`:                      "q\"b\\t\tn\nxqéé",
	`M required password="\101\60x\377\477\0081";`:                   "A0xÿ'7\x0081",
	"/* a */ M // b\n required / c\n password=/* = */\"p\"; // d":    "p",
	`M required password="old" password="new";`:                      "new",
	"M required password=\"unclosed\n;":                              "unclosed",
	`"M" 'required' "password"="12.50";`:                             "12.50",
	"M required password=cut/off\n;":                                 "cut",
	`M required username="u"password="";`:                            "",
	`M required password=пароль;`:                                    "пароль",
	`M required password="${file:/run/secrets/kafka.properties:p}";`: "${file:/run/secrets/kafka.properties:p}",
}

// faults holds invalid logins, each with a part of its error.
var faults = map[string]string{
	``:                                   "must have the form",
	`// s3cret`:                          "must have the form",
	`s3cret`:                             "followed by one of",
	`M s3cret password="p";`:             "followed by one of",
	`M required password="s3cret"`:       "semicolon",
	`M required password="s3cret;`:       "every quote closed",
	`M required password=s3cret/x;`:      "semicolon",
	`M required password="p"s3cret";`:    "option 2",
	`M required password=12;`:            "option 1",
	`M required password=-s3cret;`:       "option 1",
	`M required password=s3cret!;`:       "option 2",
	`M required s3cret;`:                 "option 1",
	`M required u=v s3cret=;`:            "option 2",
	`M required password=s3cret==;`:      "option 2",
	`M required p=s3cret; N required;`:   "one login module",
	`M required password="p"; s3cret`:    "one login module",
	`M required password="s3cret" /* ; `: "semicolon",
}

func TestParse(t *testing.T) {
	for text, password := range passwords {
		login, err := jaas.Parse(text)
		require.NoError(t, err, text)
		require.Subset(t, login.Options, map[string]string{"password": password}, text)
	}
	for text, cause := range faults {
		_, err := jaas.Parse(text)
		require.ErrorContains(t, err, cause, text)
		require.NotContains(t, err.Error(), "s3cret")
	}
}

func FuzzParse(f *testing.F) {
	for _, texts := range []map[string]string{passwords, faults} {
		for text := range texts {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		// No message has this letter, so one that does has quoted the text.
		if _, err := jaas.Parse(strings.ReplaceAll(text, "s", "Z")); err != nil {
			require.NotContains(t, err.Error(), "Z")
		}
		login, err := jaas.Parse("M required password=" + jaas.Quote(text) + ";")
		require.NoError(t, err)
		require.Equal(t, jaas.Login{Module: "M", Options: map[string]string{"password": text}}, login)
	})
}
