// Package topicname knows which names Kafka allows for a topic.
package topicname

import (
	"fmt"
	"regexp"
)

var valid = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// Check refuses a name that no topic can have. It suits a config key's Check.
func Check(topic string) error {
	if !valid.MatchString(topic) {
		return fmt.Errorf("%q is not a topic name, which has only letters, digits, dots, dashes and underscores", topic)
	}
	return nil
}
