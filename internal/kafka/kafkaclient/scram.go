package kafkaclient

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"fmt"
	"hash"
	"strconv"
	"strings"

	"github.com/IBM/sarama"
)

// Fewer rounds would make the proof cheap to guess from; far more would tie up a core.
const minRounds, maxRounds = 4096, 1 << 20

// A scram is the client's side of one exchange of RFC 5802. It is not a library's,
// because Kafka skips SASLprep and has an extension for delegation tokens.
type scram struct {
	hash      func() hash.Hash
	delegated bool

	user, password, nonce string
	first                 string // without its header
	serverSignature       []byte
	done                  bool
}

func (s *scram) Begin(user, password, _ string) error {
	s.user, s.password, s.nonce = user, password, rand.Text()
	return nil
}

func (s *scram) Done() bool { return s.done }

func (s *scram) Step(challenge string) (string, error) {
	switch {
	case s.first == "":
		s.first = "n=" + strings.NewReplacer("=", "=3D", ",", "=2C").Replace(s.user) + ",r=" + s.nonce
		if s.delegated {
			s.first += ",tokenauth=true"
		}
		return "n,," + s.first, nil
	case s.serverSignature == nil:
		return s.prove(challenge)
	}
	signature, _ := base64.StdEncoding.DecodeString(attribute(challenge, "v"))
	s.done = hmac.Equal(signature, s.serverSignature)
	if !s.done {
		return "", fmt.Errorf("%w: the broker did not prove that it knows the password", sarama.ErrSASLAuthenticationFailed)
	}
	return "", nil
}

func (s *scram) prove(challenge string) (string, error) {
	nonce := attribute(challenge, "r")
	rounds, _ := strconv.Atoi(attribute(challenge, "i"))
	salt, err := base64.StdEncoding.DecodeString(attribute(challenge, "s"))
	if err != nil || !strings.HasPrefix(nonce, s.nonce) || rounds < minRounds || rounds > maxRounds {
		return "", fmt.Errorf("%w: the broker's SCRAM challenge is malformed or unsafe", sarama.ErrSASLAuthenticationFailed)
	}
	digest := s.hash()
	salted, err := pbkdf2.Key(s.hash, s.password, salt, rounds, digest.Size())
	if err != nil {
		return "", err
	}
	final := "c=biws,r=" + nonce // the header "n,," in base64
	transcript := s.first + "," + challenge + "," + final
	clientKey := s.mac(salted, "Client Key")
	digest.Write(clientKey)
	proof := s.mac(digest.Sum(nil), transcript)
	subtle.XORBytes(proof, proof, clientKey)
	s.serverSignature = s.mac(s.mac(salted, "Server Key"), transcript)
	return final + ",p=" + base64.StdEncoding.EncodeToString(proof), nil
}

func (s *scram) mac(key []byte, text string) []byte {
	m := hmac.New(s.hash, key)
	m.Write([]byte(text))
	return m.Sum(nil)
}

func attribute(message, name string) string {
	for field := range strings.SplitSeq(message, ",") {
		if value, ok := strings.CutPrefix(field, name+"="); ok {
			return value
		}
	}
	return ""
}
