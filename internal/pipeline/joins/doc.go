// Package joins gives each row of a connector's main topic the rows of other topics that belong to it,
// and writes its document again when one of those changes.
//
// The joined topics are in the connector's consumer group, like the main topic. So each partition has
// one [Task], which is the only writer of its rows in the row state (format.go). A change travels like this:
//
//  1. The task saves the row before it does anything else with it (save.go). If a joined row has changed
//     in a way that documents show, it also publishes a notice with the row's old and new join keys.
//  2. A main row then gets its joined rows from the state (attach.go), and goes on to the transforms.
//  3. Every task reads all notices, finds the main rows that they lead to in its own partitions, and
//     takes those through the pipeline again. That is a rewrite (rewrite.go).
//  4. Once the store has the rewrites, each main partition's checkpoint moves past the notices. When
//     all have, the notices are deleted and the joined topic's offset is committed (progress.go).
//
// So a rewrite that is due is durable as a notice, and shows as lag on the joined topic. A document is always
// made from the state as it is then, never from a notice, so a notice may be handled late or twice.
//
// A [Reader] joins rows outside a task, and writes nothing. docs/internals/joins.md gives the reasons.
package joins
