package parcel_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

func checkAccepted(t *testing.T, data []byte) {
	if classOf(t, data) != "valid" {
		return
	}
	p, err := parcel.Read(bytes.NewReader(data), int64(len(data)))
	testkit.Must(t, err)
	if want := fmt.Sprintf("%x", sha256.Sum256(data)); p.Digest != want || !parcel.IsObjectID(p.Manifest.Origin.Base) {
		t.Fatalf("accepted the digest %s for %s, with the base %q", p.Digest, want, p.Manifest.Origin.Base)
	}
	for _, member := range p.Under("") {
		if testkit.Must(t, member.Copy(io.Discard)); !filepath.IsLocal(member.Name) {
			t.Fatalf("accepted the name %q", member.Name)
		}
	}
}

// FuzzRead changes the archive's own bytes, and also its members behind valid headers, which a checksum would guard.
func FuzzRead(f *testing.F) {
	paths, err := filepath.Glob("testdata/vectors/*.tar")
	testkit.Must(f, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testkit.Must(f, err)
		f.Add(data, manifest, "reports/a", patch)
	}
	f.Add([]byte(`[{"path": "YQ=="}]`), manifest, "large.json", deltaPatch(100))
	f.Fuzz(func(t *testing.T, data []byte, manifest, name, patch string) {
		checkAccepted(t, data)
		if name != "" && len(name) < 4096 && !strings.Contains(name, "\x00") && !strings.HasSuffix(name, "/") {
			checkAccepted(t, archive(t, plain("manifest.json", manifest), plain("record.json", record), plain("patch.diff", patch), plain(name, string(data))))
		}
	})
}
