package e2e

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
)

// cheaply runs airlock with its memory capped, and bounds processor time, which other load does not change.
func cheaply(t *testing.T, r *testkit.Repo, args ...string) testkit.Outcome {
	t.Helper()
	cmd := r.Command("prlimit", append([]string{"--data=268435456", testkit.Binary(t)}, args...)...)
	outcome := testkit.Run(t, cmd)
	spent := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	t.Log(spent)
	if spent > time.Second {
		t.Errorf("took %v", spent)
	}
	return outcome
}

func TestBombsAreRefusedCheaply(t *testing.T) {
	r := gateRepo(t)
	in := parcels.Input(t, r, gateEdit)
	good := parcels.Pack(t, in)
	member := func(w *tar.Writer, name, content string) {
		testkit.Must(t, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(content))}))
		io.WriteString(w, content)
	}
	manifest := func(content string) func(io.Writer) {
		return func(w io.Writer) {
			archive := tar.NewWriter(w)
			member(archive, "manifest.json", content)
			archive.Close()
		}
	}
	patch := func(sections int, format string) func(io.Writer) {
		return func(w io.Writer) {
			var text []byte
			for i := range sections {
				text = fmt.Appendf(text, format, i)
			}
			_, err := parcel.Write(w, parcel.Content{Manifest: good.Manifest, Record: good.Record, Files: []parcel.Source{parcel.Bytes(parcel.PatchName, text)}})
			testkit.Must(t, err)
		}
	}
	deep := strings.Repeat("/a", 2000)
	for name, c := range map[string]struct {
		write  func(io.Writer)
		reason string
	}{
		"a million members": {func(w io.Writer) {
			archive := tar.NewWriter(w)
			for i := range 1_000_000 {
				member(archive, fmt.Sprint("logs/", i), "")
			}
		}, "more than 20000 members"},
		"a compressed gigabyte": {func(w io.Writer) {
			packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
			for zeros, i := make([]byte, 1<<20), 0; i < 1024; i++ {
				packed.Write(zeros)
			}
			packed.Close()
		}, "(archive)"},
		"a member that claims a terabyte": {func(w io.Writer) {
			tar.NewWriter(w).WriteHeader(&tar.Header{Name: "logs/a", Size: 1 << 40})
		}, "cut short"},
		"deep JSON":               {manifest(strings.Repeat("[", 4<<20)), "nested"},
		"millions of JSON values": {manifest("[" + strings.Repeat("{},", 2<<20)), "values"},
		"a million changed files": {patch(1_000_000, "diff --git a/%d b/%[1]d\n"), "patch.max-files"},
		"binary hunks that swell": {patch(900, "diff --git a/%d b/%[1]d\nGIT binary patch\nliteral 16000000\n\nliteral 0\n\n"), "patch.max-size"},
		"deep folders":            {patch(900, "diff --git a/%d"+deep+" b/%[1]d"+deep+"\n"), "folders"},
	} {
		t.Run(name, func(t *testing.T) {
			file, err := os.Create(filepath.Join(t.TempDir(), "bomb.tar"))
			testkit.Must(t, err)
			defer file.Close()
			buffered := bufio.NewWriterSize(file, 1<<20)
			c.write(buffered)
			testkit.Must(t, buffered.Flush())
			cheaply(t, r, "review", "--patch", file.Name()).Expect(1, c.reason)
		})
	}
	var laughs strings.Builder
	laughs.WriteString("version: 1\nx0: &x0 [a, a, a, a, a, a, a, a, a, a]\n")
	for i := range 12 {
		fmt.Fprintf(&laughs, "x%d: &x%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*x%d, ", i), 10))
	}
	for _, policy := range []string{laughs.String(), "waive: " + strings.Repeat("[", 500_000)} {
		r.Commit(map[string]string{gate.PolicyPath: policy})
		cheaply(t, r, "review", good.Path).Expect(2, gate.PolicyPath)
	}
}
