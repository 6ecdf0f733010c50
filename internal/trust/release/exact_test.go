package release_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/pack"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// examine puts a parcel before the repository's local gate, and returns the order of someone who approves it.
func examine(t *testing.T, r *testkit.Repo, packed pack.Packed) (*release.Case, release.Order) {
	t.Helper()
	reviewer, err := seal.LocalKey(seal.Reviewer)
	testkit.Must(t, err)
	repo, err := git.Open(t.Context(), r.Dir)
	testkit.Must(t, err)
	here, err := local.Describe(t.Context(), repo)
	testkit.Must(t, err)
	site, err := here.Site(t.Context(), packed.Manifest.Origin)
	testkit.Must(t, err)
	p, err := store.Open(packed.Digest)
	testkit.Must(t, err)
	bundle, err := seal.ReadFile(p.Path + seal.Suffix)
	testkit.Must(t, err)
	c, err := site.Examine(t.Context(), p.Parcel, bundle)
	testkit.Must(t, err)
	t.Cleanup(func() { c.Close(); p.Close() })
	return c, release.Order{Approval: here.Word(p.Digest, ""), Signer: reviewer}
}

// releaseExactly checks that the released tree is the one that `git add -A` took, and is whole.
func releaseExactly(t *testing.T, r *testkit.Repo, script string) *release.Case {
	t.Helper()
	in := parcels.Input(t, r, script)
	packed := parcels.Pack(t, in)
	testkit.Must(t, pack.Seal(t.Context(), []pack.Packed{packed}))
	testkit.Must(t, os.RemoveAll(in.Dir))
	c, order := examine(t, r, packed)
	released, err := c.Release(t.Context(), order)
	testkit.Must(t, err)
	tip := released.Branch
	if packed.Record.Result == parcel.Unchanged {
		tip = "HEAD"
	}
	if got := r.Git("rev-parse", tip+"^{tree}"); got != in.Manifest.Tree {
		t.Fatalf("released the tree %s, want %s", got, in.Manifest.Tree)
	}
	r.Git("fsck", "--connectivity-only")
	return c
}

func TestEveryKindOfChangeIsReleasedExactly(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{
		"image.png": strings.Repeat("\x89PNG\x00 some pixels", 500), "crlf.txt": "a\r\nb\r\n", "open-end": "a\nb", "mode": "x\n",
		"file": "x\n", "folder/in": "x\n", "to-link": "x\n", "empty": "", ".gitattributes": "*.dat -diff\n* whitespace=tab-in-indent\n",
	})
	c := releaseExactly(t, r, `
		printf 'more\0' >>image.png; : >new-empty; rm empty; printf 'caf\351\n' >latin1; printf 'a\r\nc\r\n' >crlf.txt; printf 'a\nc' >open-end
		chmod +x mode; ln -s mode relative; ln -s nowhere dangling; rm to-link; ln -s mode to-link
		rm file; mkdir file; echo x >file/in; rm -r folder; echo x >folder
		echo x >'a b é'; echo x >$'tab\there'; echo x >$'line\nbreak'; echo x >$'\xff'; echo x >'"q"'; echo x >./-dash; echo x >'end '
		printf '\tx \n-- a/x\n++ b/x\ndiff --git a/x b/x\n' >x.dat; head -c 5000000 /dev/zero | tr '\0' x >long-line`)

	patch, _ := c.Parcel.Member(parcel.PatchName)
	apply := r.Command("git", "apply", "--index")
	apply.Stdin = patch.Reader()
	testkit.Run(t, apply).Expect(0)
	if got := r.Git("write-tree"); got != c.Seal.Tree {
		t.Fatalf("stock git apply gives the tree %s, want %s", got, c.Seal.Tree)
	}
}

func TestLargeFilesTravelOutsideThePatch(t *testing.T) {
	large := strings.Repeat("x", parcel.LargeBlob+1)
	r := testkit.NewRepo(t, map[string]string{"was-large": large, "folder/in": "x", ".github/airlock-gate.yml": "version: 1\npatch: {max-size: 100MiB}\n"})
	c := releaseExactly(t, r, `rm -r folder; mv was-large folder; echo y >>folder; cp folder copy; mkdir was-large; echo small >was-large/in`)
	if patch, _ := c.Parcel.Member(parcel.PatchName); patch.Size > 1000 || len(c.Parcel.Under(parcel.BlobsDir)) != 1 {
		t.Fatalf("the patch has %d bytes, beside the blobs %v", patch.Size, c.Parcel.Under(parcel.BlobsDir))
	}
}

func TestOtherLayoutsOfRepository(t *testing.T) {
	layouts := map[string]func(r *testkit.Repo, dir string){
		"shallow":  func(r *testkit.Repo, dir string) { r.Git("clone", "-q", "--depth=1", "file://"+r.Dir, dir) },
		"shared":   func(r *testkit.Repo, dir string) { r.Git("clone", "-q", "--shared", r.Dir, dir) },
		"worktree": func(r *testkit.Repo, dir string) { r.Git("worktree", "add", "-q", "--detach", dir) },
		"partial": func(r *testkit.Repo, dir string) {
			r.Git("config", "uploadpack.allowFilter", "true")
			r.Git("clone", "-q", "--filter=blob:none", "--sparse", "file://"+r.Dir, dir)
		},
		"sha256": func(r *testkit.Repo, dir string) {
			r.Git("init", "-q", "--object-format=sha256", "-b", "trunk", dir)
			r.Git("-C", dir, "-c", "user.name=T", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "Start")
		},
	}
	for name, layout := range layouts {
		t.Run(name, func(t *testing.T) {
			r, dir := testkit.NewRepo(t, map[string]string{"a": "1\n"}), filepath.Join(t.TempDir(), "a b")
			r.Commit(map[string]string{"a": "2\n", "far/b": "1\n"})
			layout(r, dir)
			r.Dir = dir
			releaseExactly(t, r, "echo 3 >a; ln -s a link")
		})
	}
}

func TestAPartialCloneFetchesWhatThePatchChanges(t *testing.T) {
	for _, filter := range []string{"blob:none", "tree:0"} {
		upstream := testkit.NewRepo(t, map[string]string{"far/b": "1\n", "far/untouched": "other\n"})
		testkit.Must(t, os.Symlink("b", filepath.Join(upstream.Dir, "far", "link")))
		upstream.Commit(nil)
		upstream.Git("config", "uploadpack.allowFilter", "true")
		address, clone := "file://"+upstream.Dir, *upstream
		clone.Dir = t.TempDir()
		upstream.Git("clone", "-q", "--filter="+filter, "--no-checkout", address, clone.Dir)
		in := parcels.Input(t, upstream, "echo 2 >>far/b; ln -s far near")
		here, err := local.Open(t.Context(), clone.Dir)
		testkit.Must(t, err)
		in.Manifest.Origin.RepositoryID = here.ID
		packed := parcels.Pack(t, in)
		testkit.Must(t, pack.Seal(t.Context(), []pack.Packed{packed}))
		c, order := examine(t, &clone, packed)
		released, err := c.Release(t.Context(), order)
		testkit.Must(t, err)
		if missing := clone.Git("rev-list", "--no-walk", "--objects", "--missing=print", released.Branch); strings.Count(missing, "?") != 1 {
			t.Errorf("%s: want just the untouched file left unfetched, in\n%s", filter, missing)
		}
	}
}

func TestAFileWithChangesAllOverIsReleasedExactly(t *testing.T) {
	r := testkit.NewRepo(t, nil)
	testkit.Run(t, r.Command("sh", "-c", "seq 300000 >table")).Expect(0)
	r.Commit(nil)
	c := releaseExactly(t, r, "sed -i '0~30s/$/x/' table")
	var patch bytes.Buffer
	member, _ := c.Parcel.Member(parcel.PatchName)
	if testkit.Must(t, member.Copy(&patch)); strings.Count(patch.String(), "\n@@ ") > 1000 {
		t.Fatal("git would copy the file for each of 10,000 hunks")
	}
}

func TestSubmodulesAreCarriedWhateverGitmodulesSays(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{".gitmodules": "[submodule \"m\"]\n\tpath = m\n\turl = ./m\n\tignore = all\n"})
	r.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+",m")
	r.Git("commit", "-qm", "Add a submodule")
	c := releaseExactly(t, r, "git update-index --cacheinfo 160000,"+strings.Repeat("2", 40)+",m")
	if findings := c.Evidence.Findings; len(findings) != 1 || findings[0].Rule != "submodule" {
		t.Fatalf("findings: %v", findings)
	}
}

func randomEdits() *rapid.Generator[string] {
	name := rapid.SampledFrom([]string{"a", "b", "a/a", "a/b c", "b/é", "a/a/a", "B"})
	content := rapid.SliceOfN(rapid.SampledFrom([]string{"x", "\n", "\r\n", "\x00", "\xff", " ", `\`, "-- ", "@@ -1 +1 @@", strings.Repeat("long\n", 40)}), 0, 6)
	edit := rapid.Custom(func(t *rapid.T) string {
		var text bytes.Buffer
		for _, b := range []byte(strings.Join(content.Draw(t, "content"), "")) {
			fmt.Fprintf(&text, `\%03o`, b)
		}
		kinds := []string{`room "$f"; printf "$c" >"$f"`, `test -L "$f" || printf "$c" >>"$f"`, `rm -r "$f"`, `chmod +x "$f"`, `room "$f"; ln -s nowhere "$f"`}
		return fmt.Sprintf("f='%s' c='%s'; { %s; } 2>/dev/null || true\n", name.Draw(t, "name"), &text, rapid.SampledFrom(kinds).Draw(t, "kind"))
	})
	const room = `room() { for d in "${1%%/*}" "${1%/*}"; do test -d "$d" || rm -f "$d"; done; rm -rf "$1"; mkdir -p "$(dirname "$1")"; }` + "\n"
	return rapid.Map(rapid.SliceOfN(edit, 3, 12), func(edits []string) string { return room + strings.Join(edits, "") })
}

func TestRandomEditsAreReleasedExactly(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"a": "x\n"})
	for seed := range *rounds {
		c := releaseExactly(t, r, randomEdits().Example(seed))
		if c.Seal.Result == parcel.Changed {
			r.Git("merge", "-q", "--ff-only", c.Branch())
		}
	}
}

var rounds = flag.Int("rounds", 20, "how many random patches to release")
