package steps_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"vecsink/connector"
	"vecsink/internal/config/configparser"
	"vecsink/record"
	"vecsink/transforms/steps"
)

// service returns the url key of a server that answers with a status and a body.
func service(t *testing.T, answer func(r *http.Request, body string) (int, string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, reply := answer(r, string(body))
		if status == http.StatusTooManyRequests {
			w.Header().Set("Retry-After", "7")
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, reply)
	}))
	t.Cleanup(server.Close)
	return "url=" + server.URL
}

func TestRemoteSendsAndMerges(t *testing.T) {
	url := service(t, func(r *http.Request, body string) (int, string) {
		if strings.Contains(body, "nothing") {
			return http.StatusNoContent, ""
		}
		return http.StatusOK, fmt.Sprintf(`{"got":%s,"n":2,"login":%q}`, body, r.Header.Get("Authorization")+r.Header.Get("X-Team"))
	})
	r := newRig(t).start(chain("w:Where", "expression=key != 'c'", "r:Remote", url, "api.key=k", "http.headers=X-Team=7"))
	r.send(`a {"n":9007199254740993}`, `b {"x":"nothing"}`, `c {}`, `d`)
	require.Equal(t, `{"got":{"n":9007199254740993},"login":"Bearer k7","n":2}`, r.stored("a"))
	require.Equal(t, `{"x":"nothing"}`, r.stored("b"))
	require.EqualValues(t, 2, r.host.Meters.Counter("remote_calls").Load())

	r = newRig(t).start(chain("r:Remote", url, "request={id: key}", "field=more.answer"))
	r.send(`a {"n":1}`)
	require.Equal(t, `{"more":{"answer":{"got":{"id":"a"},"login":"","n":2}},"n":1}`, r.stored("a"))
	require.ErrorContains(t, newRig(t).start(chain("r:Remote", url)).failure(textLine("a", "__debezium_unavailable_value")), "REPLICA IDENTITY FULL")
}

func TestRemoteHidesTheCredentialsThatAnAnswerRepeats(t *testing.T) {
	url := service(t, func(r *http.Request, body string) (int, string) {
		login := r.Header.Get("Authorization")
		seen, _ := json.Marshal([]string{login, login[len("Bearer "):], r.Header.Get("X-Functions-Key"), r.URL.RawQuery, r.Header.Get("X-Team")})
		return http.StatusOK, fmt.Sprintf(`{"got":%s,"list":[1,2],"seen":{"all":%s}}`, body, seen)
	})
	r := newRig(t).start(chain("r:Remote", url+"?api_key=in-the-address", "api.key=open&sesame", "http.headers=X-Functions-Key=changeme,X-Team=cataloguers"))
	r.send(`a {"t":"x"}`, `b {"t":"never use changeme"}`)
	require.JSONEq(t, `["Bearer [hidden]","[hidden]","[hidden]","api_key=[hidden]","cataloguers"]`, r.stored("a", "seen.all"))
	require.Equal(t, "[1,2]", r.stored("a", "list"))
	require.Equal(t, "never use changeme", r.stored("b", "got.t"))
}

func TestRemoteOverlapsLargeRecordsOfSeveralPolls(t *testing.T) {
	const polls, each = 4, 5
	var open atomic.Int32
	full := make(chan struct{})
	url := service(t, func(r *http.Request, _ string) (int, string) {
		if open.Add(1) == polls*each {
			close(full)
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
		return http.StatusNoContent, ""
	})
	r := newRig(t)
	for range polls {
		r.backlog = append(r.backlog, r.messages(slices.Repeat([]string{`a {"t":"` + strings.Repeat("x", 200_000) + `"}`}, each)...))
	}
	r.start(chain("r:Remote", url, "timeout.ms=600000")).send(`b {}`)
	require.Equal(t, []string{"a", "b"}, r.keys())
}

func TestRemoteOverlapsCallsUpToItsLimit(t *testing.T) {
	const limit = 8
	var open, most atomic.Int32
	full := make(chan struct{})
	release := sync.OnceFunc(func() { close(full) })
	url := service(t, func(r *http.Request, _ string) (int, string) {
		n := open.Add(1)
		defer open.Add(-1)
		if n > limit {
			most.Store(n)
		} else if n == limit {
			release()
		}
		select {
		case <-full:
		case <-r.Context().Done():
		}
		return http.StatusOK, "{}"
	})
	newRig(t).start(chain("r:Remote", url, "concurrency=8")).send(strings.Split(strings.Repeat("a {}\n", 99)+"a {}", "\n")...)
	require.Zero(t, most.Load())
}

func TestRemoteKeepsOrderAcrossPartialFailures(t *testing.T) {
	var mu sync.Mutex
	attempts := map[int]int{}
	url := service(t, func(_ *http.Request, body string) (int, string) {
		var in struct{ N int }
		_ = json.Unmarshal([]byte(body), &in)
		mu.Lock()
		attempts[in.N]++
		attempt := attempts[in.N]
		mu.Unlock()
		switch {
		case in.N%7 == 0 && attempt <= 1+in.N%3:
			return http.StatusServiceUnavailable, ""
		case in.N == 50 && attempt == 1:
			return http.StatusOK, "<html>"
		case in.N == 60:
			return http.StatusUnprocessableEntity, ""
		}
		return http.StatusOK, fmt.Sprintf(`{"seen":%d}`, in.N)
	})
	var lines, want []string
	for n := range 200 {
		key := fmt.Sprint("k", n%9)
		switch {
		case n%20 == 5:
			lines, want = append(lines, key), append(want, "-"+key)
		case n == 60:
			lines = append(lines, key+` {"n":60}`)
		default:
			lines, want = append(lines, fmt.Sprintf(`%s {"n":%d}`, key, n)), append(want, key)
		}
	}
	r := newRig(t).start(chain("r:Remote", url), settings{"errors.tolerance": "all"})
	r.send(lines...)
	require.Equal(t, want, r.writes)
	require.Equal(t, `{"n":196,"seen":196}`, r.stored("k7"))
	require.Equal(t, 1, attempts[199], "an answer that came is not asked for again")
}

func TestRemoteIsolatesARefusedRecordOfABatch(t *testing.T) {
	url := service(t, func(_ *http.Request, body string) (int, string) {
		if strings.Contains(body, "bad") {
			return http.StatusBadRequest, "no"
		}
		return http.StatusOK, strings.ReplaceAll(body, `"n"`, `"echo"`)
	})
	r := newRig(t).start(chain("r:Remote", url, "batch.size=4"), settings{"errors.tolerance": "all"})
	r.send(`a {"n":1}`, `b {"n":"bad"}`, `c {"n":3}`, `d {"n":4}`, `e {"n":5}`)
	require.Equal(t, []string{"a", "c", "d", "e"}, r.writes)
	require.Equal(t, `{"echo":4,"n":4}`, r.stored("d"))
	require.EqualValues(t, 6, r.host.Meters.Counter("remote_calls").Load())
}

func TestRemoteFailsTheTaskWhereAPersonIsNeeded(t *testing.T) {
	for want, c := range map[string]struct {
		status    int
		body, key string
	}{
		"check api.key":                {http.StatusUnauthorized, "", "batch.size=1"},
		"a redirect is not followed":   {http.StatusFound, "", "batch.size=1"},
		"need an array of 2 answers":   {http.StatusOK, "[{}]", "batch.size=2"},
		"set field to name a field":    {http.StatusOK, "[1]", "batch.size=1"},
		"as max.timeout.retries says":  {0, "", "timeout.ms=1"},
		"max.connection.retries says:": {http.StatusNotFound, "", "batch.size=1"},
	} {
		url := service(t, func(r *http.Request, _ string) (int, string) {
			if c.status == 0 {
				<-r.Context().Done()
				return http.StatusOK, ""
			}
			return c.status, c.body
		})
		r := newRig(t).start(chain("r:Remote", url, c.key), settings{"errors.tolerance": "all", "max.timeout.retries": "1", "max.connection.retries": "5"})
		require.ErrorContains(t, r.failure(`a {}`, `b {}`), want)
	}
}

func TestRemoteStopsCallingWhenAskedToWait(t *testing.T) {
	var calls atomic.Int32
	url := service(t, func(*http.Request, string) (int, string) {
		calls.Add(1)
		return http.StatusTooManyRequests, ""
	})
	plugin, _ := configparser.Lookup(steps.All(), "Remote")
	step, err := connector.New(plugin, settings{"url": strings.TrimPrefix(url, "url="), "concurrency": "2"})
	require.NoError(t, err)
	defer step.(connector.Opener).Close()
	var records []*record.Record
	for range 50 {
		records = append(records, &record.Record{Value: record.Struct(nil)})
	}
	for _, verdict := range step.(connector.BatchTransform).ApplyAll(t.Context(), records) {
		require.Equal(t, connector.Transient, connector.ClassOf(verdict.Err, connector.BadRecord))
		require.Equal(t, 7*time.Second, connector.WaitOf(verdict.Err))
	}
	require.LessOrEqual(t, calls.Load(), int32(2))
}

func TestRemoteVerifiesTLS(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"ok":true}`) }))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	require.ErrorContains(t, newRig(t).start(chain("r:Remote", "url="+server.URL)).failure(`a {}`), "set transforms.r.ssl.truststore.certificates")
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	r := newRig(t).start(chain("r:Remote", "url="+server.URL, "ssl.truststore.certificates="+string(authority)))
	r.send(`a {}`)
	require.Equal(t, `{"ok":true}`, r.stored("a"))
}
