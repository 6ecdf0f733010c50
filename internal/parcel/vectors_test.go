package parcel_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

var update = flag.Bool("update", false, "write testdata/vectors again")

const (
	object   = "1111111111111111111111111111111111111111"
	manifest = `{"version": 1, "origin": {"base": "` + object + `"}, "entry": "a", "entries": ["a"], "result": "changed", "tree": "` + object + `"}`
	record   = `{"version": 1, "entry": "a", "result": "changed"}`
	patch    = "diff --git a/a b/a\nindex 1..2 100644\n--- a/a\n+++ b/a\n@@ -1 +1 @@\n-old\n+new\n"
)

type file struct {
	header  tar.Header
	content string
}

func plain(name, content string) file { return file{tar.Header{Name: name}, content} }

func archive(t testing.TB, files ...file) []byte {
	var out bytes.Buffer
	writer := tar.NewWriter(&out)
	for _, f := range files {
		f.header.Size = int64(len(f.content))
		testkit.Must(t, writer.WriteHeader(&f.header))
		_, err := writer.Write([]byte(f.content))
		testkit.Must(t, err)
	}
	testkit.Must(t, writer.Close())
	return out.Bytes()
}

func with(t testing.TB, extra ...file) []byte {
	return archive(t, append([]file{plain("manifest.json", manifest), plain("record.json", record), plain("patch.diff", patch)}, extra...)...)
}

// vectors are named CLASS.CASE, and "valid" is the class of none.
func vectors(t *testing.T) map[string][]byte {
	edited := func(from, to string) []byte {
		return archive(t, plain("manifest.json", strings.Replace(manifest, from, to, 1)), plain("record.json", record), plain("patch.diff", patch))
	}
	patched := func(text string) []byte {
		return archive(t, plain("manifest.json", manifest), plain("record.json", record), plain("patch.diff", text))
	}
	sparse := with(t, file{tar.Header{Name: "logs/a", PAXRecords: map[string]string{"GNU.xparse.size": "9", "GNU.xparse.numblocks": "1", "GNU.xparse.map": "0,1"}}, "x"})
	return map[string][]byte{
		"valid.least":             with(t),
		"valid.large-file":        with(t, plain("large.json", `[{"path": "Ymln", "mode": "100644", "object": "`+object+`"}]`), plain("blobs/"+object, "x")),
		"archive.cut-short":       with(t)[:3000],
		"archive.trailing-bytes":  append(with(t), 'x'),
		"archive.second-archive":  slices.Concat(with(t), archive(t, plain("patch.diff", "other"))),
		"member.symlink":          with(t, file{header: tar.Header{Name: "reports/a", Typeflag: tar.TypeSymlink, Linkname: "../x"}}),
		"member.hard-link":        with(t, file{header: tar.Header{Name: "reports/a", Typeflag: tar.TypeLink, Linkname: "patch.diff"}}),
		"member.sparse":           bytes.ReplaceAll(sparse, []byte("xparse"), []byte("sparse")),
		"name.escaping":           with(t, plain("reports/../../x", "")),
		"name.absolute":           with(t, plain("/reports/x", "")),
		"name.backslash":          with(t, plain(`reports/..\x`, "")),
		"name.escape-sequence":    with(t, plain("reports/\x1b[2J", "")),
		"name.unknown":            with(t, plain("other", "")),
		"duplicate.member":        with(t, plain("patch.diff", patch)),
		"duplicate.file-a-folder": with(t, plain("reports/a", ""), plain("reports/a/b", "")),
		"duplicate.section":       patched(strings.Repeat(patch, 3)),
		"cap.deep-name":           with(t, plain("reports/"+strings.Repeat("a/", 40)+"a", "")),
		"cap.deep-json":           edited(`"entry"`, `"x": `+strings.Repeat("[", 40)+strings.Repeat("]", 40)+`, "entry"`),
		"cap.binary-bomb":         patched("diff --git a/a b/a\nGIT binary patch\nliteral 99999999999\nHcmV?d00001\n\n"),
		"cap.many-hunks":          patched(patch + strings.Repeat("@@ -1 +1 @@\n-\n+\n", 1000)),
		"content.target-a-path":   edited(`"base"`, `"target": "../pull/1/head", "base"`),
		"json.not-json":           edited("{", "<"),
		"json.wrong-type":         edited(`["a"]`, "1"),
		"version.newer":           edited(`"version": 1`, `"version": 2`),
		"content.no-record":       archive(t, plain("manifest.json", manifest)),
		"content.base-an-option":  edited(object, "--output=x"),
		"content.results-differ":  edited("changed", "unchanged"),
		"content.unused-blob":     with(t, plain("blobs/"+object, "x")),
		"patch.copy":              patched("diff --git a/a b/a\ncopy from b\ncopy to a\n"),
		"patch.other-file":        patched(strings.Replace(patch, "+++ b/a", "+++ b/b", 1)),
		"patch.no-git-header":     patched(patch + "--- a/b\n+++ b/b\n@@ -1 +1 @@\n-old\n+new\n"),
	}
}

// classOf reads a parcel and measures its patch, as all does that comes before git.
func classOf(t testing.TB, data []byte) string {
	p, err := parcel.Read(bytes.NewReader(data), int64(len(data)))
	if err == nil {
		member, _ := p.Member(parcel.PatchName)
		_, err = parcel.Measure(member.Reader(), parcel.Extent{Files: 1000, Size: 20 << 20})
	}
	if malformed, ok := errors.AsType[*parcel.FormatError](err); ok {
		return string(malformed.Class)
	}
	testkit.Must(t, err)
	return "valid"
}

func TestVectorsFailInTheirClass(t *testing.T) {
	for name, data := range vectors(t) {
		path := filepath.Join("testdata", "vectors", name+".tar")
		if *update {
			testkit.Must(t, os.WriteFile(path, data, 0o644))
		}
		stored, err := os.ReadFile(path)
		testkit.Must(t, err)
		if got := classOf(t, stored); !strings.HasPrefix(name, got+".") {
			t.Errorf("%s: got the class %s", name, got)
		}
	}
}

func TestAMemberThatChangesAfterOpeningIsRefused(t *testing.T) {
	data := with(t, plain("reports/a", "first"))
	p, err := parcel.Read(bytes.NewReader(data), int64(len(data)))
	testkit.Must(t, err)
	copy(data, bytes.Replace(data, []byte("first"), []byte("other"), 1))
	if err := p.Under(parcel.ReportsDir)[0].Copy(&bytes.Buffer{}); err == nil {
		t.Fatal("the changed report was handed on")
	}
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	content := parcel.Content{
		Manifest: parcel.Manifest{Origin: parcel.Origin{Base: object}, Entry: "a", Entries: []string{"a"}, Result: parcel.Passed},
		Record:   parcel.Record{Entry: "a", Result: parcel.Passed},
	}
	for size := range 1000 {
		name := fmt.Sprintf("reports/%d é%s", size, strings.Repeat("n", size))
		content.Files = append(content.Files, parcel.Bytes(name, bytes.Repeat([]byte{0}, size)))
	}
	var out bytes.Buffer
	digest, err := parcel.Write(&out, content)
	testkit.Must(t, err)
	p, err := parcel.Read(bytes.NewReader(out.Bytes()), int64(out.Len()))
	testkit.Must(t, err)
	for i, member := range p.Under(parcel.ReportsDir) {
		if testkit.Must(t, member.Copy(&bytes.Buffer{})); member.Name != content.Files[i].Name || member.Size != int64(i) {
			t.Fatalf("got %+v", member)
		}
	}
	if p.Digest != digest || len(p.Under(parcel.ReportsDir)) != len(content.Files) {
		t.Fatalf("wrote %s, read %s", digest, p.Digest)
	}
}
