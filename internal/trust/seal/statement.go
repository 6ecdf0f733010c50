// Package seal signs and verifies Airlock's statements as Sigstore bundles.
// A seal proves where a parcel came from, never that it is safe.
package seal

import (
	"context"
	"encoding/json"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Kind is a statement's in-toto predicate type.
type Kind string

// A seal comes from a sealing signer; the other kinds come from a receipt signer.
const (
	KindSeal      Kind = "urn:airlock:seal:v1"
	KindApproval  Kind = "urn:airlock:approval:v1"
	KindReceipt   Kind = "urn:airlock:receipt:v1"
	KindRejection Kind = "urn:airlock:rejection:v1"
)

const (
	statementType = "https://in-toto.io/Statement/v1"
	payloadType   = "application/vnd.in-toto+json"
	// Suffix, added to a parcel's path, gives its seal's.
	Suffix = ".sigstore.json"
	// MaxBundleSize caps a bundle that is read.
	MaxBundleSize = 1 << 20
)

// Binding ties a statement to one repository, base, tree, run and entry.
type Binding struct {
	parcel.Origin
	Tree       string        `json:"tree,omitempty"`
	Entry      string        `json:"entry"`
	Result     parcel.Result `json:"result"`
	Task       string        `json:"task"`
	TaskDigest string        `json:"task-digest"`
}

// Bind returns the binding that a manifest claims.
func Bind(m parcel.Manifest) Binding {
	return Binding{Origin: m.Origin, Tree: m.Tree, Entry: m.Entry, Result: m.Result, Task: m.Task.Name, TaskDigest: m.Task.Digest}
}

// Predicate is the body of every kind of statement.
type Predicate struct {
	Binding
	Signed time.Time `json:"signed"`
	// Entries, in a seal, says how each entry of the run ended.
	Entries []gate.Entry `json:"entries,omitempty"`
	// Word, in the other kinds, is the person's approval or rejection.
	Word gate.Approval `json:"word,omitzero"`
}

// Statement says something about the parcel with that digest.
type Statement struct {
	Kind   Kind
	Digest string
	Predicate
}

// Signer turns an in-toto statement into a Sigstore bundle.
type Signer interface {
	Bundle(ctx context.Context, statement []byte) ([]byte, error)
}

// Sign returns the statement as a signed bundle.
func (s Statement) Sign(ctx context.Context, signer Signer) ([]byte, error) {
	s.Signed = s.Signed.UTC()
	payload, err := json.Marshal(inToto{
		Type:          statementType,
		Subject:       []subject{{Name: "parcel", Digest: map[string]string{"sha256": s.Digest}}},
		PredicateType: s.Kind,
		Predicate:     s.Predicate,
	})
	if err != nil {
		return nil, err
	}
	return signer.Bundle(ctx, payload)
}

type inToto struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType Kind      `json:"predicateType"`
	Predicate     Predicate `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}
