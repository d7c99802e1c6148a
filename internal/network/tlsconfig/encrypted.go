package tlsconfig

import (
	"bytes"
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"slices"
	"unicode/utf16"

	"github.com/youmark/pkcs8"
)

var pbeSHA1TripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}

// decryptKey opens an encrypted PKCS#8 key. The library knows only PBES2, but keys
// made for Java clients mostly use the older PBE-SHA1-3DES.
func decryptKey(der []byte, password string) (any, error) {
	var info struct {
		Algorithm pkix.AlgorithmIdentifier
		Data      []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil || !info.Algorithm.Algorithm.Equal(pbeSHA1TripleDES) {
		return pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	}
	var params struct {
		Salt       []byte
		Iterations int
	}
	if _, err := asn1.Unmarshal(info.Algorithm.Parameters.FullBytes, &params); err != nil || len(info.Data)%des.BlockSize != 0 {
		return nil, errKeyPassword
	}
	const forKey, forIV = 1, 2
	block, err := des.NewTripleDESCipher(derive(forKey, password, params.Salt, params.Iterations, 24))
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(info.Data))
	cipher.NewCBCDecrypter(block, derive(forIV, password, params.Salt, params.Iterations, des.BlockSize)).CryptBlocks(plain, info.Data)
	return x509.ParsePKCS8PrivateKey(plain) // which stops before the padding
}

// derive is the key derivation of RFC 7292, appendix B.2.
func derive(purpose byte, password string, salt []byte, iterations, size int) []byte {
	const width = sha1.BlockSize
	fill := func(b []byte) []byte { // repeats b up to a whole number of blocks
		return bytes.Repeat(b, width)[:(len(b)+width-1)/width*width]
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fill([]byte{purpose}), fill(salt), fill(wide))
	var derived []byte
	for len(derived) < size {
		digest := sha1.Sum(input)
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		derived = append(derived, digest[:]...)
		addend := fill(digest[:])
		for block := range slices.Chunk(input[width:], width) {
			for i, carry := width-1, 1; i >= 0; i, carry = i-1, carry>>8 {
				carry += int(block[i]) + int(addend[i])
				block[i] = byte(carry)
			}
		}
	}
	return derived[:size]
}
