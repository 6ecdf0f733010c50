package release_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/trust/pack"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

func expectRefusal(t *testing.T, r *testkit.Repo, c *release.Case, order release.Order, reason string) {
	t.Helper()
	if _, err := c.Release(t.Context(), order); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("got %v, want %q", err, reason)
	}
	if branches := r.Git("branch", "--list", "airlock/*"); branches != "" {
		t.Fatalf("the refusal left %s", branches)
	}
}

// The job that packs a parcel runs the agent too, so a sealed parcel may still lie.
func TestASealedParcelIsJudgedByItsTreeAndNotItsClaims(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"a": "x\n"})
	harmless := parcels.Pack(t, parcels.Input(t, r, "echo y >a"))
	denied := parcels.Pack(t, parcels.Input(t, r, "mkdir .github; echo y >.github/a"))
	p, err := parcel.Open(denied.Path)
	testkit.Must(t, err)
	defer p.Close()
	var patch bytes.Buffer
	member, _ := p.Member(parcel.PatchName)
	testkit.Must(t, member.Copy(&patch))
	withPatch := func(text string) []parcel.Source {
		return []parcel.Source{parcel.Bytes(parcel.PatchName, []byte(text))}
	}
	object := strings.Repeat("1", 40)
	for reason, lie := range map[string]func(c *parcel.Content){
		"under .github":       func(c *parcel.Content) { c.Manifest.Tree, c.Files = denied.Manifest.Tree, withPatch(patch.String()) },
		"patch give the tree": func(c *parcel.Content) { c.Files = withPatch(patch.String()) },
		"cannot apply":        func(c *parcel.Content) { c.Files = withPatch(strings.ReplaceAll(patch.String(), ".github", ".git")) },
		"the parcel names":    func(c *parcel.Content) { c.Manifest.Result, c.Record.Result = parcel.Unchanged, parcel.Unchanged },
		"not in this repo":    func(c *parcel.Content) { c.Manifest.Origin.Base, c.Files = object, withPatch(patch.String()) },
		"not the object": func(c *parcel.Content) {
			c.Large = []parcel.Large{{Path: []byte("a"), Mode: "100644", Object: object}}
			c.Files = []parcel.Source{parcel.Bytes(parcel.BlobsDir+object, []byte("y\n"))}
		},
	} {
		content := parcel.Content{Manifest: harmless.Manifest, Record: harmless.Record}
		lie(&content)
		forged := pack.Packed{Manifest: content.Manifest}
		forged.Path, forged.Digest, err = store.Save("", content)
		testkit.Must(t, errors.Join(err, pack.Seal(t.Context(), []pack.Packed{forged})))
		c, order := examine(t, r, forged)
		expectRefusal(t, r, c, order, reason)
	}
}

func TestTheSealersKeyCannotSignTheReceipt(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	c, order := examine(t, r, parcels.Sealed(t, r, "echo x >a"))
	order.Signer = seal.Sealing
	expectRefusal(t, r, c, order, "would not count")
	c.Trust.Signers.Receipt = c.Trust.Signers.Seal
	expectRefusal(t, r, c, order, "cannot sign its receipt")
}

// hookedLedger lets a test act in the moment at which a receipt is stored.
type hookedLedger struct {
	release.Ledger
	before func()
	answer error
}

func (l hookedLedger) StoreReceipt(ctx context.Context, digest string, bundle []byte) error {
	l.before()
	return errors.Join(l.Ledger.StoreReceipt(ctx, digest, bundle), l.answer)
}

func TestARejectionThatComesFirstWins(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	packed := parcels.Sealed(t, r, "echo x >a")
	c, order := examine(t, r, packed)
	rival, _ := examine(t, r, packed)
	c.Ledger = hookedLedger{Ledger: c.Ledger, before: func() { testkit.Must(t, rival.Reject(t.Context(), order.Approval, order.Signer)) }}
	expectRefusal(t, r, c, order, "rejection is final")
}

func TestALostAnswerIsReadBack(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	c, order := examine(t, r, parcels.Sealed(t, r, "echo x >a"))
	c.Ledger = hookedLedger{Ledger: c.Ledger, before: func() {}, answer: errors.New("connection reset")}
	released, err := c.Release(t.Context(), order)
	testkit.Must(t, err)
	r.Git("rev-parse", "--verify", released.Branch)
}

func TestOnlyTheSignatureMakesAReceipt(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	packed := parcels.Sealed(t, r, "echo x >a")
	c, _ := examine(t, r, packed)
	bundle, err := seal.ReadFile(packed.Path + seal.Suffix)
	testkit.Must(t, errors.Join(err, c.Ledger.StoreReceipt(t.Context(), packed.Digest, bundle)))
	c, order := examine(t, r, packed)
	expectRefusal(t, r, c, release.Order{Signer: order.Signer}, "does not count")
}
