package connector

// An Effect is what a key decides about stored objects. Once a connector has stored some, a worker
// refuses to change a key that has one. The values are kept in Kafka, so they may never change.
type Effect string

// The effects.
const (
	// NoEffect is for logins, limits and timeouts.
	NoEffect Effect = "none"
	// OnContent decides which records are stored, and their fields and text.
	OnContent Effect = "content"
	// OnDeletes decides which records delete an object.
	OnDeletes Effect = "deletes"
	// OnVectors decides whether objects have vectors, where, and from which model.
	OnVectors Effect = "vectors"
	// OnChunks decides whether a document is stored as several objects.
	OnChunks Effect = "chunks"
	// OnCollections, OnTenants and OnIDs decide which object a record is.
	OnCollections Effect = "collections"
	OnTenants     Effect = "tenants"
	OnIDs         Effect = "ids"
)
