//go:build full

package jaas_test

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"vecsink/internal/kafka/jaas"
	"vecsink/test/testenv"
)

func TestFullKafkaReadsTheSamePasswords(t *testing.T) {
	texts := slices.Concat(slices.Collect(maps.Keys(passwords)), slices.Collect(maps.Keys(faults)))
	args := []string{"-cp", testenv.KafkaClasspath(t), "testdata/Passwords.java"}
	for _, text := range texts {
		args = append(args, fmt.Sprintf("x%x", text))
	}
	cmd := exec.Command("java", args...)
	cmd.Stderr = t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	answers := strings.Fields(string(output))
	require.Len(t, answers, len(texts))
	for i, text := range texts {
		ours := "refused"
		if login, err := jaas.Parse(text); err == nil {
			ours = fmt.Sprintf("x%x", login.Options["password"])
		}
		assert.Equal(t, answers[i], ours, text)
	}
}
