package pack_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/parcels"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

const credential = "made-up/Credential+0123456789?~"

func members(t *testing.T, packed pack.Packed) (names []string) {
	t.Helper()
	p, err := parcel.Open(packed.Path)
	testkit.Must(t, err)
	defer p.Close()
	for _, member := range p.Under("") {
		names = append(names, member.Name)
	}
	return names
}

func TestAParcelThatHeldACredentialKeepsOnlyItsRecord(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{"old.txt": credential + "\n", "old.bin": "\x00" + credential, gate.PolicyPath: "version: 1\npatch: {max-size: 1GiB}"})
	r.Env = []string{"VALUE=" + credential}
	for name, script := range map[string]string{
		"a text file":            `echo "key = $VALUE" >a`,
		"a binary file":          `printf '\0\1%s\0' "$VALUE" >a`,
		"a large file":           `{ head -c 17000000 /dev/zero; echo "$VALUE"; } >a`,
		"a report":               `echo "$VALUE" >"$AIRLOCK_REPORTS/a"`,
		"a log":                  `echo "$VALUE"`,
		"wrapped base64":         `echo "user:$VALUE" | base64 -w 7 >a`,
		"spaced hex":             `echo "$VALUE" | od -An -tx1 | tr a-f A-F >a`,
		"UTF-16":                 `echo "$VALUE" | iconv -t UTF-16 >a`,
		"a file's name":          `mkdir made-up; touch "$VALUE"`,
		"a report's name":        `cd "$AIRLOCK_REPORTS"; mkdir made-up; touch "$VALUE"`,
		"a link's target":        `ln -s "/$VALUE" a`,
		"a deleted line":         `rm old.txt`,
		"a deleted binary":       `rm old.bin`,
		"an install script":      `echo "{\"scripts\": {\"install\": \"$VALUE\"}}" >package.json`,
		"a long install script":  `printf '{"scripts": {"install": "%170s%s"}}' "" "$VALUE" >package.json`,
		"a failed step's reason": ``,
	} {
		t.Run(name, func(t *testing.T) {
			in := parcels.Input(t, r, script)
			if in.Secrets = []string{"", credential + "\n"}; script == "" {
				in.Record.Result, in.Record.Reason = parcel.StepFailed, "the agent said "+credential
			}
			packed := parcels.Pack(t, in)
			if got := members(t, packed); packed.Record.Result != parcel.Blocked || !slices.Equal(got, []string{"manifest.json", "record.json"}) {
				t.Fatalf("the result is %s, with the members %v", packed.Record.Result, got)
			}
			data, err := os.ReadFile(packed.Path)
			if testkit.Must(t, err); bytes.Contains(fmt.Append(data, packed), []byte("Credential+0")) {
				t.Fatalf("the credential is still in the parcel or its findings: %+v", packed)
			}
		})
	}
	in := parcels.Input(t, r, "echo 'uses $STATUS_TOKEN' >a")
	in.Secrets, in.Record.Permitted.Credentials = []string{credential}, []string{"STATUS_TOKEN"}
	if packed := parcels.Pack(t, in); packed.Record.Result != parcel.Changed {
		t.Fatalf("a credential's mere name gives %s", packed.Record.Reason)
	}
}

func TestFindings(t *testing.T) {
	token := "ghp_" + strings.Repeat("a1", 18)
	r := testkit.NewRepo(t, map[string]string{
		gate.PolicyPath: "version: 1\npaths: {deny: [vault]}\npatch: {max-files: 5, max-size: 100KiB}",
		"vault/a":       "x", "src/a_test.go": "x", "src/known": token + "\na\u200bb\n", "package.json": `{"scripts": {"install": "a"}}`,
	})
	testkit.Run(t, r.Command("sh", "-c", "ln -s /etc old-link; ln -s src/via/../../x sleeper")).Expect(0)
	r.Commit(nil)
	for script, want := range map[string]string{
		"mv vault/a a":                                    "block denied-path vault/a",
		"mv src/known vault/b":                            "block denied-path vault/b, flag possible-secret vault/b, flag invisible vault/b",
		"echo 'waive: []' >" + gate.PolicyPath:            "block denied-path " + gate.PolicyPath,
		"touch $'.g\\xe2\\x80\\x8cit'":                    "block git-path .g\u200cit, flag invisible .g\u200cit",
		"touch $AIRLOCK_REPORTS/.GIT":                     "block git-path reports/.GIT",
		"ln -s ../../x src/l":                             "block escaping-link src/l",
		"ln -s .git/config l":                             "block escaping-link l",
		"ln -s old-link/passwd l":                         "block escaping-link l",
		"ln -s . here; ln -s HERE/.. l":                   "block escaping-link l, flag link here",
		"ln -s .. src/via":                                "block escaping-link sleeper, flag link src/via",
		"ln -s . d; ln -s $(printf 'd/%.0s' {1..50}).. l": "block escaping-link l, flag link d",
		"ln -s l l":                                       "flag link l",
		"touch 1 2 3 4 5 6":                               "block too-large ",
		"head -c 200000 /dev/zero >a":                     "block too-large ",
		"echo " + token + " >a":                           "flag possible-secret a",
		"echo " + token:                                   "flag possible-secret logs/step-1.log",
		"echo more >>src/known":                           "",
		"echo x >a; chmod +x a":                           "flag executable a",
		`printf '\0' >a`:                                  "flag binary a",
		"touch go.mod yarn.lock":                          "flag manifest go.mod, flag lockfile yarn.lock",
		"sed -i 's/\"a\"/\"b\"/' package.json":            "flag manifest package.json, flag install-script package.json",
		"touch src/AGENTS.md setup.py":                    "flag install-script setup.py, flag agent-instructions src/AGENTS.md",
		"echo '* -diff' >.gitattributes":                  "flag attributes .gitattributes",
		": >src/a_test.go":                                "flag deleted-test src/a_test.go",
		"mkdir requirements; touch requirements/base.txt": "flag manifest requirements/base.txt",
		"rm src/a_test.go":                                "flag deleted-test src/a_test.go",
		`printf 'a \342\200\256 b' >a`:                    "flag invisible a",
		`printf 'a\rb\n' >a`:                              "flag invisible a",
		"printf '\ufeffé ❤️ 👩‍💻\\r\\n' >a":                "",
		"mkdir SRC; touch SRC/a SRC/b":                    "flag case-collision SRC",
	} {
		packed := parcels.Pack(t, parcels.Input(t, r, script))
		var got []string
		for _, f := range packed.Findings {
			got = append(got, fmt.Sprint(f.Severity, " ", f.Rule, " ", f.Path))
		}
		if blocked := packed.Record.Result == parcel.Blocked; strings.Join(got, ", ") != want || blocked != strings.HasPrefix(want, "block") {
			t.Errorf("%s: got %s with %q, want %q", script, packed.Record.Result, got, want)
		}
	}
}

func TestLongLoopsOfLinksAreJudgedQuickly(t *testing.T) {
	in := parcels.Input(t, testkit.NewRepo(t, nil), `way=$(printf 'x/%.0s' {1..800})$(printf '../%.0s' {1..800}); for i in {1..500}; do ln -s "$way$i" $i; done`)
	started := time.Now()
	if packed := parcels.Pack(t, in); packed.Record.Result != parcel.Changed || len(packed.Findings) != 500 || time.Since(started) > 30*time.Second {
		t.Fatalf("%s with %d findings, after %s", packed.Record.Result, len(packed.Findings), time.Since(started))
	}
}

func TestEachCopyOfALargeFileCounts(t *testing.T) {
	packed := parcels.Pack(t, parcels.Input(t, testkit.NewRepo(t, nil), "head -c 17000000 /dev/zero >a; cp a b"))
	if packed.Record.Result != parcel.Blocked || !strings.Contains(packed.Record.Reason, "patch.max-size") {
		t.Fatalf("got %s: %s", packed.Record.Result, packed.Record.Reason)
	}
}

func TestTheTasksOwnScopeBlocks(t *testing.T) {
	in := parcels.Input(t, testkit.NewRepo(t, nil), "mkdir src; touch src/a src/prompt.md other")
	in.Manifest.Task.Files, in.Manifest.Task.MayChange = []string{"src/prompt.md"}, []string{"src/**"}
	if f := parcels.Pack(t, in).Findings; len(f) != 2 || f[0].Rule != "outside-may-change" || f[1].Path != "src/prompt.md" {
		t.Fatalf("got %v", f)
	}
}

func TestACancelledEntryKeepsItsPartialWork(t *testing.T) {
	in := parcels.Input(t, testkit.NewRepo(t, nil), `echo x >a; cd $AIRLOCK_REPORTS; echo x >kept; ln -s kept link; mkfifo pipe; touch $'a\nb'`)
	in.Record.Result = parcel.Cancelled
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	packed, err := pack.Entry(ctx, in)
	testkit.Must(t, err)
	testkit.Must(t, pack.Seal(ctx, []pack.Packed{packed}))
	want := []string{"manifest.json", "record.json", "patch.diff", "reports/kept", "logs/step-1.log"}
	if got := members(t, packed); packed.Record.Result != parcel.Cancelled || !slices.Equal(got, want) || !strings.Contains(packed.Record.Notes[0], "(3 in all)") {
		t.Fatalf("got %v, and the record %+v", got, packed.Record)
	}
}

func TestOrigin(t *testing.T) {
	r := testkit.NewRepo(t, map[string]string{gate.PolicyPath: "version: 1\npatch: {max-files: 7}"})
	r.Git("remote", "add", "origin", "https://user:made-up@example.com/Octo/App.git")
	r.Git("checkout", "-q", "--detach")
	r.Commit(map[string]string{gate.PolicyPath: "version: 1\npatch: {max-files: 8}"})
	in := parcels.Input(t, r, "")
	if o := in.Manifest.Origin; o.Target != "HEAD" || o.Base != r.Git("rev-parse", "HEAD") || o.RepositoryID != "origin:example.com/octo/app" || in.Policy.Patch.MaxFiles != 7 {
		t.Fatalf("got %+v under %+v", o, in.Policy)
	}
	r.Git("checkout", "-q", "--orphan", "empty")
	repo, err := git.Open(t.Context(), r.Dir)
	testkit.Must(t, err)
	if _, _, err := pack.Origin(t.Context(), repo); err == nil || !strings.Contains(err.Error(), "no commits") {
		t.Fatalf("got %v", err)
	}
}
