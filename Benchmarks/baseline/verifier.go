package main

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"

	"github.com/fxamacker/cbor"

	api "shop/attestdv1"
)

// Authenticator data begins with the hash of the App ID, a byte of flags and the counter.
const (
	counterOffset = 33
	headLength    = 37
)

var nonceExtension = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 8, 2}

type verifier struct {
	appIDHash [sha256.Size]byte
	roots     *x509.CertPool
}

type assertion struct {
	Signature         []byte `cbor:"signature"`
	AuthenticatorData []byte `cbor:"authenticatorData"`
}

type attestation struct {
	Statement struct {
		Certificates [][]byte `cbor:"x5c"`
	} `cbor:"attStmt"`
	AuthenticatorData []byte `cbor:"authData"`
}

// It returns the assertion's counter, which is for the store to judge.
func (v *verifier) verifyAssertion(object, clientData, point []byte) (uint32, api.Reason) {
	var parsed assertion
	if cbor.Unmarshal(object, &parsed) != nil || len(parsed.AuthenticatorData) < headLength {
		return 0, api.Reason_REASON_MALFORMED
	}
	x, y := elliptic.Unmarshal(elliptic.P256(), point)
	digest := sha256.Sum256(nonce(parsed.AuthenticatorData, clientData))
	if x == nil || !ecdsa.VerifyASN1(&ecdsa.PublicKey{Curve: elliptic.P256(), X: x, Y: y}, digest[:], parsed.Signature) {
		return 0, api.Reason_REASON_SIGNATURE_INVALID
	}
	if !bytes.HasPrefix(parsed.AuthenticatorData, v.appIDHash[:]) {
		return 0, api.Reason_REASON_APP_ID_MISMATCH
	}
	return binary.BigEndian.Uint32(parsed.AuthenticatorData[counterOffset:]), api.Reason_REASON_OK
}

// It returns the key's point. Enrolments are not timed, so it makes only the checks that tie the key to the app.
func (v *verifier) verifyAttestation(object, clientData []byte, keyID string) ([]byte, api.Reason) {
	var parsed attestation
	if cbor.Unmarshal(object, &parsed) != nil {
		return nil, api.Reason_REASON_MALFORMED
	}
	leaf := v.trustedLeaf(parsed.Statement.Certificates)
	if leaf == nil {
		return nil, api.Reason_REASON_CERTIFICATE_INVALID
	}
	if !hasNonce(leaf, nonce(parsed.AuthenticatorData, clientData)) {
		return nil, api.Reason_REASON_NONCE_MISMATCH
	}
	publicKey, isECDSA := leaf.PublicKey.(*ecdsa.PublicKey)
	if !isECDSA {
		return nil, api.Reason_REASON_CERTIFICATE_INVALID
	}
	point := elliptic.Marshal(publicKey.Curve, publicKey.X, publicKey.Y)
	if id := sha256.Sum256(point); base64.StdEncoding.EncodeToString(id[:]) != keyID {
		return nil, api.Reason_REASON_KEY_ID_MISMATCH
	}
	if !bytes.HasPrefix(parsed.AuthenticatorData, v.appIDHash[:]) {
		return nil, api.Reason_REASON_APP_ID_MISMATCH
	}
	return point, api.Reason_REASON_OK
}

func (v *verifier) trustedLeaf(chain [][]byte) *x509.Certificate {
	certificates, err := x509.ParseCertificates(bytes.Join(chain, nil))
	if err != nil || len(certificates) != 2 {
		return nil
	}
	options := x509.VerifyOptions{
		Roots: v.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	options.Intermediates.AddCert(certificates[1])
	if _, err := certificates[0].Verify(options); err != nil {
		return nil
	}
	return certificates[0]
}

func hasNonce(leaf *x509.Certificate, nonce []byte) bool {
	for _, extension := range leaf.Extensions {
		if extension.Id.Equal(nonceExtension) {
			return bytes.HasSuffix(extension.Value, nonce)
		}
	}
	return false
}

func nonce(authenticatorData, clientData []byte) []byte {
	clientDataHash := sha256.Sum256(clientData)
	hash := sha256.New()
	hash.Write(authenticatorData)
	hash.Write(clientDataHash[:])
	return hash.Sum(nil)
}
