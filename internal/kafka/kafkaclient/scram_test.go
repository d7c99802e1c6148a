package kafkaclient

import (
	"crypto/sha256"
	"strings"
	"testing"

	"github.com/IBM/sarama"
	"github.com/stretchr/testify/require"
)

// The exchange of RFC 7677, section 3.
const (
	rfcNonce     = "rOprNGfwEbeRWgbNEkqO"
	rfcBothNonce = rfcNonce + "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	rfcChallenge = "r=" + rfcBothNonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096"
)

func startSCRAM(t *testing.T, user string, delegated bool) (s *scram, first string) {
	s = &scram{hash: sha256.New, delegated: delegated}
	require.NoError(t, s.Begin(user, "pencil", ""))
	s.nonce = rfcNonce
	first, err := s.Step("")
	require.NoError(t, err)
	return s, first
}

func TestSCRAMProvesBothSides(t *testing.T) {
	s, first := startSCRAM(t, "user", false)
	require.Equal(t, "n,,n=user,r="+rfcNonce, first)
	final, err := s.Step(rfcChallenge)
	require.NoError(t, err)
	require.Equal(t, "c=biws,r="+rfcBothNonce+",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=", final)
	for _, forged := range []string{"", "e=other-error", "v=7rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="} {
		_, err = s.Step(forged)
		require.ErrorIs(t, err, sarama.ErrSASLAuthenticationFailed)
		require.False(t, s.Done())
	}
	_, err = s.Step("v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")
	require.NoError(t, err)
	require.True(t, s.Done())
}

func TestSCRAMEscapesTheUserAndMarksADelegationToken(t *testing.T) {
	_, first := startSCRAM(t, "a=b,c", true)
	require.Equal(t, "n,,n=a=3Db=2Cc,r="+rfcNonce+",tokenauth=true", first)
}

func TestSCRAMRefusesAnUnsafeChallenge(t *testing.T) {
	for _, change := range [][2]string{{"i=4096", "i=1"}, {"i=4096", "i=2000000000"}, {"r=rO", "r=xx"}, {"s=W", "s=?"}} {
		s, _ := startSCRAM(t, "user", false)
		_, err := s.Step(strings.Replace(rfcChallenge, change[0], change[1], 1))
		require.ErrorIs(t, err, sarama.ErrSASLAuthenticationFailed, change[1])
	}
}
