package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"vecsink/test/testenv"
)

// A commandOutput is what a command that has ended printed.
type commandOutput struct{ out, err string }

// runAgainst runs a command with that worker as its default, and expects the exit code.
func runAgainst(t *testing.T, workerURL string, code int, args ...string) commandOutput {
	t.Helper()
	var out, errs bytes.Buffer
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "VECSINK_URL="+workerURL), &out, &errs
	_ = cmd.Run() // the exit code says more
	require.Equal(t, code, cmd.ProcessState.ExitCode(), "%v\n%s%s", args, &out, &errs)
	return commandOutput{out.String(), errs.String()}
}

func (w *worker) command(code int, args ...string) commandOutput {
	w.t.Helper()
	return runAgainst(w.t, w.url, code, args...)
}

// hangingUp returns the URL of a server that drops every connection, as if nothing were there.
func hangingUp(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(server.Close)
	return server.URL
}

// folderWith returns a new folder with those files, whose names may have slashes.
func folderWith(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return folder
}

// A findingsReport is the JSON of verify and dlq replay.
type findingsReport struct {
	Findings []struct {
		Kind, ID, Tenant, Key, Origin, Letter, Detail string
		Repaired                                      bool
	}
	Result struct {
		Counts                     map[string]int
		Records, Objects, Repaired int
		InFlight                   int `json:"in_flight"`
		Notes                      []string
	}
}

// kinds returns each finding's kind, under whichever of the keys is its object's, or else under its ID or origin.
func (r findingsReport) kinds(keys ...string) map[string]string {
	kinds := map[string]string{}
	for _, f := range r.Findings {
		name := f.ID
		for _, key := range keys {
			if f.ID == idOf(key) {
				name = key
			}
		}
		if name == "" {
			name = "letter " + f.Letter
		}
		kinds[name] = f.Kind
	}
	return kinds
}

func (s *stream) findings(code int, args ...string) findingsReport {
	s.t.Helper()
	return decode[findingsReport](s.t, s.command(code, append(args, s.name, "--json")...).out)
}

func TestOperatingCommandsHaveHelpCompletionAndExitCodes(t *testing.T) {
	s := newStream(t)
	s.connect()
	nobody := hangingUp(t)
	for _, command := range []string{"validate", "diff", "apply", "try", "verify", "dlq list", "dlq replay"} {
		args := strings.Fields(command)
		help := runAgainst(t, nobody, 0, append(args, "--help")...).out
		for _, part := range []string{"Examples:\n  vecsink " + command, "--json", "exit code"} {
			require.Contains(t, help, part, command)
		}
		require.NotContains(t, help, nobody, "the variable may hold a password")
		require.Contains(t, runAgainst(t, nobody, 2, args...).err, "name ", command)
		require.Contains(t, runAgainst(t, nobody, 2, append(args, "--nonsense")...).err, "unknown flag", command)
		offered := s.command(0, append(append([]string{"__complete"}, args...), "")...).out
		if strings.HasPrefix(command, "dlq") || command == "verify" {
			require.Contains(t, offered, s.name+"\n", command)
			require.Contains(t, runAgainst(t, nobody, 2, append(args, s.name)...).err, "no worker answers", command)
			require.Contains(t, s.command(2, append(args, "absent")...).err, "Connector absent not found", command)
		} else {
			require.Contains(t, offered, "yaml\n", command)
		}
	}
	for _, verb := range []string{"list", "replay"} {
		require.Contains(t, s.command(2, "dlq", verb, s.name).err, fmt.Sprintf("%s has no dead letter topic", s.name))
	}
	require.Contains(t, s.expect(http.StatusBadRequest, http.MethodPost, s.path("/dead-letters/replay"), `{"dryrun": true}`), "dryrun")
}
