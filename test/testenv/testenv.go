// Package testenv gives tests the servers they run against, and ways to see
// what those hold that share no code with vecsink's sources and sinks.
//
// A package that uses [Weaviate], [Binary] or another shared resource must call
// [Main] from its TestMain. Helpers fail the test on any error, so call them
// from the test's own goroutine.
package testenv

import (
	"fmt"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var (
	mainRunning atomic.Bool
	names       atomic.Int64

	atExitMu sync.Mutex
	atExit   []func()
)

// Main runs the tests and then closes what they shared. The test binary exits
// with the tests' status when TestMain returns.
func Main(m *testing.M) {
	mainRunning.Store(true)
	m.Run()
	atExitMu.Lock()
	defer atExitMu.Unlock()
	for _, cleanup := range slices.Backward(atExit) {
		cleanup()
	}
}

func onExit(cleanup func()) {
	atExitMu.Lock()
	defer atExitMu.Unlock()
	atExit = append(atExit, cleanup)
}

// shared makes a value on first use, for all tests of the binary. If that
// fails, so does every test that asks for it.
func shared[T any](create func() (T, error)) func(testing.TB) T {
	once := sync.OnceValues(create)
	return func(t testing.TB) T {
		t.Helper()
		if !mainRunning.Load() {
			t.Fatal("this package needs: func TestMain(m *testing.M) { testenv.Main(m) }")
		}
		value, err := once()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

var validPrefix = regexp.MustCompile(`^[A-Za-z]\w*$`)

// UniqueName returns prefix with a suffix that no other call in this test binary
// gets. It is valid as a topic and, once capitalised, as a collection.
func UniqueName(t testing.TB, prefix string) string {
	t.Helper()
	if !validPrefix.MatchString(prefix) {
		t.Fatalf("the prefix %q must match %s", prefix, validPrefix)
	}
	// A fixed width keeps one name from being the start of another.
	return fmt.Sprintf("%s_%04d", prefix, names.Add(1))
}

// Eventually calls check until it returns nil, and fails the test with the last
// error if timeout passes first. check runs on the caller's goroutine, so it may
// use the other helpers.
func Eventually(t testing.TB, timeout time.Duration, check func() error) {
	t.Helper()
	deadline := time.Now().Add(timeout)
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 200*time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("still failing after %s: %v", timeout, err)
		}
		time.Sleep(pause)
	}
}
