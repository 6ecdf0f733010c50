package seal_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// samples were written by version 1 of each format, and every later Airlock must open them.
const samples = "../../../testdata/formats/v1"

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(samples, name))
	testkit.Must(t, err)
	return content
}

func sampleTrust(t *testing.T) (seal.Trust, *parcel.Parcel) {
	policy, err := gate.LoadPolicy(gate.PolicyPath, func(path string) ([]byte, error) { return readSample(t, filepath.Base(path)), nil })
	testkit.Must(t, err)
	p, err := parcel.Open(filepath.Join(samples, "sample.parcel.tar"))
	testkit.Must(t, err)
	t.Cleanup(func() { p.Close() })
	return seal.TrustOf(policy, "42", "main"), p
}

// The keyless sample's servers are long gone, so this also shows that a pinned root needs no network.
func TestStoredFormatsOpen(t *testing.T) {
	trust, p := sampleTrust(t)
	if len(p.Record.Boundaries) != 6 || len(p.Record.Boundaries[0].Probes) == 0 || len(p.Under(parcel.ReportsDir)) != 1 {
		t.Errorf("the parcel's record is %+v", p.Record)
	}
	for name, kind := range map[string]seal.Kind{
		"sample.parcel.tar": seal.KindSeal, "keyless-seal": seal.KindSeal,
		"approval": seal.KindApproval, "receipt": seal.KindReceipt, "rejection": seal.KindRejection,
	} {
		statement, err := trust.Verify(readSample(t, name+seal.Suffix), p.Digest, kind)
		if err != nil || statement.Binding != seal.Bind(p.Manifest) || statement.Word.Person == (kind == seal.KindSeal) {
			t.Errorf("%s: got %+v, %v", name, statement, err)
		}
	}
	for name, password := range map[string]string{"seal": "", "cosign": "made-up"} {
		key, err := seal.ParseKey(readSample(t, name+".key"), password)
		if testkit.Must(t, err); key.Public() != string(readSample(t, name+".pub")) {
			t.Errorf("%s.key has the public half %s", name, key.Public())
		}
	}
}

func TestSealVectorsFailInTheirClass(t *testing.T) {
	trust, p := sampleTrust(t)
	vectors, err := os.ReadDir(filepath.Join(samples, "bad-seals"))
	if testkit.Must(t, err); len(vectors) == 0 {
		t.Fatal("there are no vectors")
	}
	for _, vector := range vectors {
		_, err := trust.Verify(readSample(t, "bad-seals/"+vector.Name()), p.Digest, seal.KindSeal)
		if class, _, _ := strings.Cut(vector.Name(), "."); classOf(t, err) != class {
			t.Errorf("%s: got %v", vector.Name(), err)
		}
	}
}
