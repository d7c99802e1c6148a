package kafkaclient

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

// RowStatePrefix starts the name of each connector's row state topic. No connector's pattern matches those.
const RowStatePrefix = "vecsink-rows-"

var notInTopicNames = regexp.MustCompile(`[^a-zA-Z0-9._-]`)

// LegalName returns a name that fits a topic's, with room for a prefix. A name that has to be altered
// gets the hash as a suffix, so that it stays unique. Existing topics depend on this.
func LegalName(name string, hash []byte) string {
	const maxLength = 200
	legal := notInTopicNames.ReplaceAllString(name, "_")
	if legal == name && len(name) <= maxLength {
		return name
	}
	return fmt.Sprintf("%.*s-%x", maxLength, legal, hash)
}

// RowStateTopic returns the default name of a connector's row state topic.
func RowStateTopic(connectorName string) string {
	hash := sha256.Sum256([]byte(connectorName))
	return RowStatePrefix + LegalName(connectorName, hash[:4])
}
