// Package pipeline turns a connector's messages into documents for its sink.
//
// [Compile] reads a connector's config into a [Plan], which holds the plugin instances. A [Chain] takes
// messages through the plan's stages: convert, complete the row, join, transform, and map to a document.
// [Plan.Prepare] then shows each document to the sink.
//
// Nothing here retries, batches or commits. Package delivery does that for a running task, and a
// [Session] uses a plan without it, for try, verify and search.
package pipeline
