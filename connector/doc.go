// Package connector is the contract between the vecsink worker and its plugins.
//
// A record takes this path, and a plugin can supply each step:
//
//	message -> Converter -> Transform -> IDStrategy -> VectorStrategy -> Document -> Sink
//
// A task of the worker runs the steps. It also batches, keeps each object's changes in order, retries,
// sends dead letters and commits offsets, so no plugin has to.
//
// # Writing a sink
//
// A [Sink] has three methods: Open, Write and Close. Write gets a batch of [Document]s, each of which
// replaces or deletes one object. It returns when the store has answered, because offsets are committed then.
// Writing a document twice must be harmless.
//
// Open every connection to the store through [Host.Fence]. Otherwise a worker that wakes from a freeze can
// overwrite newer data. Mark an error with [Finished] if the store has answered, so that the task need not expect a late write.
//
// A sink gains features with each further interface that it implements:
//
//   - [Preparer] sees each document in log order, to create the schema and to refuse what does not fit.
//   - [Reader] reads objects back, which embedding in chunks needs.
//   - [Previewer] shows what a write would store, for `vecsink try`.
//   - [Scanner] lists a collection. With a Reader and a Previewer, it enables `vecsink verify`.
//   - [Searcher] finds the nearest objects, for `vecsink search`.
//
// [Capabilities] has the few things beyond those. Package vecsink/connector/sinktest tests a sink, and
// package vecsink/plugin runs it in a process of its own. `vecsink plugin new` writes a working one to start from.
//
// # Config
//
// A [Plugin] has a class name, its [Key]s and a constructor. Validation, the masking of secrets, the reference
// and the console's form all come from the keys. The constructor gets their checked values as a [Config], and
// through that the [Host], which has the log. In a test, [New] makes an instance from a map.
//
// # Errors
//
// An error's [Class] decides what the task does: it retries a [Transient] one, applies errors.tolerance to a
// [BadRecord], and fails on a [Fatal] one. A plugin marks an error like this:
//
//	return connector.BadRecord.Mark(fmt.Errorf("the title has %d bytes, and the limit is 200", n))
//
// An unmarked error is transient if it comes from a sink, and a bad record if it comes from an earlier step.
//
// # Values
//
// Package vecsink/record has the typed values in a document's fields. They point into the fetched bytes,
// so copy a string that you keep after the call.
//
// # Other plugins
//
// A [Converter], [Transform], [Predicate], [IDStrategy] or [VectorStrategy] is built into a worker of your
// own: add it to the [Plugins] of package vecsink/builtin, and pass those to vecsink/cli.Main.
package connector
