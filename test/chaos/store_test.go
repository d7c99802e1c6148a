//go:build full

package chaos

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/uuid"

	"vecsink/test/tcpproxy"
	"vecsink/test/testenv"
)

// A process is a server that a fault can take away. It starts again with the same data and address.
type process interface {
	start()
	// stop shuts it down in good order.
	stop()
	// kill ends it with SIGKILL.
	kill()
}

// A store is what a run's connector writes to. It is read with its own API, and never through vecsink's sink.
type store interface {
	process
	// path returns what lies between the workers and the store.
	path() path
	// config returns the connector's keys for this store. Its secret is in [rig.keyReference].
	config() map[string]string
	// acceptOnly makes the store take this key or password, and no other.
	acceptOnly(key string)
	// refuseWrites makes the store answer writes with an error, as it does with a full disk.
	refuseWrites() (heal func())
	// objects returns everything that is stored, by UUID.
	objects() map[string]testenv.Object
	// unfindable returns the IDs of the objects that a search by their own vector misses.
	unfindable() []string
}

// A path leads from the workers through a network and a gateway to a server.
type path struct {
	network *tcpproxy.Proxy
	gateway *gateway
}

// A storeKind is one of the stores that the harness runs on.
type storeKind struct {
	name string
	// open returns a store that is empty, and cleans up when the run ends.
	open func(*rig) store
	// misfit is a value that the store cannot hold.
	misfit misfit
	// serverJudgesValues says that only the server can tell a misfit, as it may have a pipeline that converts values.
	// Of an object's changes in one batch only the last is sent, so a misfit before it is never seen to be bad.
	serverJudgesValues bool
	// wrongKey is in the error of a task that fails because its key was revoked. It is empty if the store has no key.
	wrongKey string
	// onJVM says that a restart is costly.
	onJVM bool
}

var (
	weaviate   = &storeKind{name: "Weaviate", open: openWeaviate, misfit: textForNumber, wrongKey: "Unauthorized"}
	pgvector   = &storeKind{name: "pgvector", open: openPgvector, misfit: textForNumber, wrongKey: "password authentication failed"}
	openSearch = &storeKind{name: "OpenSearch", open: openOpenSearch, misfit: textForNumber, serverJudgesValues: true, wrongKey: "Unauthorized", onJVM: true}
	kafkaSink  = &storeKind{name: "Kafka", open: openOutputTopic, misfit: notANumber}
)

// missedBy returns the sorted IDs of the objects that are not among the nearest to their own
// vector. It asks for ten more hits than there are objects with that vector.
func missedBy(nearest func(vector []float32, limit int) []string, objects map[string]testenv.Object) (missed []string) {
	sharing := map[string]int{}
	for _, o := range objects {
		sharing[fmt.Sprint(o.Vector)]++
	}
	for _, id := range slices.Sorted(maps.Keys(objects)) {
		vector := objects[id].Vector
		if len(vector) > 0 && !slices.Contains(nearest(vector, 10+sharing[fmt.Sprint(vector)]), id) {
			missed = append(missed, id)
		}
	}
	return missed
}

// uuidOf takes the name of an object in a store that uses records' keys where it has them.
func uuidOf(name string) string {
	if uuid.Validate(name) == nil {
		return name
	}
	return idOf(name).String()
}

// objectOf takes an object as encoding/json decodes it, with its vector in one of its fields.
func objectOf(fields map[string]any, vectorField string) testenv.Object {
	o := testenv.Object{Properties: fields}
	numbers, _ := fields[vectorField].([]any)
	for _, number := range numbers {
		o.Vector = append(o.Vector, float32(number.(float64)))
	}
	delete(fields, vectorField)
	return o
}
