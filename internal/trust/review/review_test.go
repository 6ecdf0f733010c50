package review_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/review"
)

func reviewOf(t *testing.T, r *testkit.Repo, script string) (report.Review, *release.Case) {
	t.Helper()
	in := parcels.Input(t, r, script)
	p, err := parcel.Open(parcels.Pack(t, in).Path)
	testkit.Must(t, err)
	here, err := local.Describe(t.Context(), in.Repo)
	testkit.Must(t, err)
	site, err := here.Site(t.Context(), p.Manifest.Origin)
	testkit.Must(t, err)
	c, err := site.Preview(t.Context(), p, nil)
	testkit.Must(t, err)
	t.Cleanup(func() { c.Close(); p.Close() })
	shown, err := review.Of(t.Context(), c, gate.Approval{})
	testkit.Must(t, err)
	return shown, c
}

func TestNothingInAPatchHidesAChange(t *testing.T) {
	long := strings.Repeat("a line of text\n", 20)
	r := testkit.NewRepo(t, map[string]string{"crlf": "a\r\nb\r\n", "open": "a\nb", "nul.js": long, "was-binary": "\x00\x01", "moved": long + "1\n", "to-link": "x\n", "mode": "m\n"})
	shown, _ := reviewOf(t, r, `
		echo '* -diff linguist-generated' >.gitattributes; printf 'a\r\nc\r\n' >crlf; printf 'a\nc' >open; printf '/*\0*/ hidden()\n' >>nul.js
		echo 'hidden()' >was-binary; mv moved 'é moved'; echo 2 >>'é moved'; rm to-link; ln -s mode to-link; chmod +x mode; printf '\0\1\2' >image
		printf 'diff --git a/x b/x\nBinary files differ\n' >decoy`)
	var got []string
	for _, f := range shown.Files {
		got = append(got, fmt.Sprintf("%s<%s +%d -%d %v %.4s", f.Path, f.OldPath, f.Added, f.Deleted, f.Binary, f.Digest))
	}
	want := ".gitattributes< +1 -0 false |crlf< +1 -1 false |decoy< +2 -0 false |image< +0 -0 true ae4b|mode< +0 -0 false |nul.js< +1 -0 false |" +
		"open< +1 -1 false |to-link< +1 -1 false |was-binary< +1 -0 false |é moved<moved +1 -0 false "
	if strings.Join(got, "|") != want || shown.Verdict.State != report.Refused {
		t.Fatalf("got  %s\nwant %s\nand %+v", strings.Join(got, "|"), want, shown.Verdict)
	}
}

func TestALargeFileIsListedBesideTheDiff(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	shown, _ := reviewOf(t, r, "head -c 17000000 /dev/zero >large; echo x >small")
	if f := shown.Files; len(f) != 2 || !f[0].Binary || f[0].Size != 17_000_000 || len(f[0].Digest) != 64 || f[1].Added != 1 {
		t.Fatalf("got %+v", f)
	}
}

func TestLongTextIsCutVisiblyAndCanBeReadWhole(t *testing.T) {
	shown, c := reviewOf(t, testkit.NewRepo(t, nil), `seq 200000 | tee long "$AIRLOCK_REPORTS/a"; printf '\033[2Jend\n' >>long`)
	if f := shown.Files[0]; !f.Cut || f.Added != 200_001 || len(f.Diff) != report.MaxFileDiff {
		t.Errorf("the file has %d lines in %d bytes, and cut is %v", f.Added, len(f.Diff), f.Cut)
	}
	if a, log := shown.Reports[0], shown.Logs[0]; !strings.HasPrefix(a.Text, "1\n") || len(a.Text) != report.MaxAttachment || !strings.HasSuffix(log.Text, "\n200000\n") {
		t.Error("a report must keep its start, and a log its end")
	}
	var whole strings.Builder
	if testkit.Must(t, review.WholeDiff(t.Context(), c, &whole)); !strings.HasSuffix(whole.String(), "end\n") || strings.Contains(whole.String(), "\x1b") {
		t.Error("the whole diff is cut, or holds an escape sequence")
	}
}
