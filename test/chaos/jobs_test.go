//go:build full

package chaos

import (
	"slices"
	"sync"
	"testing"
)

// A job is a subtest that borrows servers.
type job struct {
	name string
	// jvm names the server on a JVM that it needs, if any.
	jvm string
	run func(t *testing.T, shared *servers)
}

// maxJVMs is how many jobs may use one kind of JVM at once. Without a bound, a busy
// machine would start more of them the slower they get, and so get busier still.
const maxJVMs = 3

// sideBySide runs the jobs, a few at a time.
func sideBySide(t *testing.T, jobs []job) {
	shared := &servers{owner: t}
	queue := &jobQueue{waiting: slices.Clone(jobs), running: map[string]int{}}
	var runners sync.WaitGroup
	for range *atOnce {
		runners.Go(func() {
			for j, found := queue.take(); found; j, found = queue.take() {
				t.Run(j.name, func(t *testing.T) { j.run(t, shared) })
				queue.finish(j)
			}
		})
	}
	runners.Wait()
}

type jobQueue struct {
	mu      sync.Mutex
	waiting []job
	running map[string]int // by JVM
}

// take returns the first job that may start now. If there is none, the runners that hold the JVMs take the rest.
func (q *jobQueue) take() (j job, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.waiting, func(j job) bool { return j.jvm == "" || q.running[j.jvm] < maxJVMs })
	if i < 0 {
		return job{}, false
	}
	j = q.waiting[i]
	q.waiting = slices.Delete(q.waiting, i, i+1)
	q.running[j.jvm]++
	return j, true
}

func (q *jobQueue) finish(j job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.running[j.jvm]--
}
