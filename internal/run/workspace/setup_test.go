//go:build linux

package workspace

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestValidationSeesOnlyBaseSetupAndPatch(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		f := open(t, repo.Dir)
		f.step(`mkdir node_modules; echo setup | tee a b made gone node_modules/dep ~/tool "$AIRLOCK_REPORTS/r"; mv dir moved`)
		changed, err := f.FreezeSetup(t.Context())
		testkit.Must(t, err)
		if want := []string{"a", "b", "dir/d", "dir/sub/e", "gone", "made", "moved/d", "moved/sub/e"}; !slices.Equal(changed, want) {
			t.Fatalf("setup changed %q", changed)
		}
		testkit.Must(t, f.Discard(t.Context()))
		f.expect(`test -e "$AIRLOCK_REPORTS/r"; cat ~/tool node_modules/dep moved/d; git checkout -q b; rm gone; mv moved dir
			echo step | tee c new x.log node_modules/dep ~/tool ~/.bashrc .git/hooks/x >/dev/null`, "setup\nsetup\nd")
		f.expectChanges("M a M c A made A new")
		_, err = f.Rebuild(t.Context(), f.into, f.export())
		testkit.Must(t, err)
		f.expect(`cat ~/tool node_modules/dep b; ls -A ~ .git/hooks | grep -v :; git status --porcelain --ignored`,
			"setup\nsetup\nb\n\ntool\n M a\n M c\n?? made\n?? new\n!! node_modules/")
	})
}

const install = `mkdir -p node_modules/x ~/go/bin ~/.npm/_logs; echo $RANDOM$RANDOM | tee node_modules/x/f ~/go/bin/tool; chmod +x ~/go/bin/tool; ln -s x/f node_modules/link`

func cacheConfig(t *testing.T) CacheConfig {
	return CacheConfig{
		Dir: t.TempDir(), Owner: overlay.Owner{UID: 1234, GID: 1234}, Writer: "run 1", Repository: "r", Ref: "main", Image: "host",
		Setup: config.Setup{Run: install, CacheKey: []string{"a", "dir/**/e"}, CachePaths: []string{"node_modules", "~/go/bin"}},
	}
}

// setUp does what a run does before its steps.
func setUp(t *testing.T, repo *testkit.Repo, c CacheConfig) (f *fixture, use *parcel.CacheUse, skipped bool) {
	t.Helper()
	f = open(t, repo.Dir)
	cache, err := f.Cache(c)
	testkit.Must(t, err)
	use, skipped, err = cache.Restore(t.Context())
	testkit.Must(t, err)
	if !skipped {
		f.step(c.Setup.Run)
	}
	if use == nil {
		use, err = cache.Save(t.Context())
		testkit.Must(t, err)
	} else if !skipped {
		testkit.Must(t, cache.Reconsider(t.Context()))
	}
	_, err = f.FreezeSetup(t.Context())
	testkit.Must(t, err)
	if _, err := cache.Save(t.Context()); err == nil {
		t.Fatal("the cache can be saved after the steps")
	}
	return f, use, skipped
}

func TestCacheIsReusedAndNoStepReachesIt(t *testing.T) {
	repo, c := testkit.NewRepo(t, sample()), cacheConfig(t)
	const show = `cat node_modules/link ~/go/bin/tool; test -x ~/go/bin/tool; echo step | tee node_modules/x/f ~/go/bin/tool`
	first, saved, _ := setUp(t, repo, c)
	installed := first.step(show)
	c.Writer = "run 2"
	repo.Commit(map[string]string{"b": "not in the key"})
	second, reused, skipped := setUp(t, repo, c)
	second.expect(show, installed)
	if saved.Reused || !skipped || !reused.Reused || reused.Digest != saved.Digest || reused.Writer != "run 1" {
		t.Fatalf("saved %+v, then reused %+v", saved, reused)
	}
	if owner := onHost(t, repo, `stat -c %u `+c.Dir+`/*`); owner != "1234" {
		t.Fatalf("the entry belongs to %s", owner)
	}
}

func TestCacheKeepsFolderModesAndHardLinks(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		c := cacheConfig(t)
		c.Setup.Run = `mkdir -p node_modules/{closed,fixed}; cd node_modules; echo 1 >closed/f; ln closed/f fixed/g; chmod 700 closed; chmod 555 fixed`
		setUp(t, repo, c)
		f, _, skipped := setUp(t, repo, c)
		if f.expect(`cd node_modules; stat -c %a closed fixed; test closed/f -ef fixed/g; cat fixed/g`, "700\n555\n1"); !skipped {
			t.Fatal("setup ran again")
		}
	})
}

func TestValidationLacksAFolderThatTheStepsRemovedWhole(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		for script, want := range map[string]string{`rm -r dir/sub`: "dir/x.log", `rm dir/sub/e`: "dir/sub/x.log\ndir/x.log", `rm -r dir; ln -s /etc dir`: ""} {
			f := open(t, repo.Dir)
			f.step(`touch dir/x.log dir/sub/x.log`)
			_, err := f.FreezeSetup(t.Context())
			testkit.Must(t, err)
			f.setup.frozen = time.Time{}
			f.step(script)
			exported := f.export()
			_, err = f.Rebuild(t.Context(), f.into, exported)
			testkit.Must(t, err)
			f.expect(`find dir -name x.log | sort`, want)
		}
	})
}

func TestCacheKeyCoversAllThatSetupDependsOn(t *testing.T) {
	repo, c := testkit.NewRepo(t, sample()), cacheConfig(t)
	for name, change := range map[string]func(){
		"first":      func() {},
		"repository": func() { c.Repository += "x" },
		"ref":        func() { c.Ref += "x" },
		"image":      func() { c.Image += "x" },
		"env":        func() { c.Env = map[string]string{"A": "1"} },
		"commands":   func() { c.Setup.Run += "; true" },
		"paths":      func() { c.Setup.CachePaths = append(c.Setup.CachePaths, "x") },
		"key file":   func() { repo.Commit(map[string]string{"dir/sub/e": "new"}) },
	} {
		_, before, _ := setUp(t, repo, c)
		change()
		if _, use, _ := setUp(t, repo, c); use.Reused != (name == "first") {
			t.Errorf("after a change of %s: %+v, then %+v", name, before, use)
		}
	}
}

func TestDamagedCacheEntryIsDroppedAndRebuilt(t *testing.T) {
	repo, c := testkit.NewRepo(t, sample()), cacheConfig(t)
	_, use, _ := setUp(t, repo, c)
	repo.Env = []string{"ENTRY=" + filepath.Join(c.Dir, use.Key+entrySuffix)}
	for _, damage := range []string{`sed -i s/tool/evil/ "$ENTRY"`, `sed -i 's/run 1/run 0/' "$ENTRY"`, `truncate -s 10 "$ENTRY"`, `echo >>"$ENTRY"`, `rm "$ENTRY"; mkfifo "$ENTRY"`} {
		onHost(t, repo, damage)
		f, use, skipped := setUp(t, repo, c)
		if expectPhrase(t, f.Notes(), "damaged"); use.Reused || skipped {
			t.Fatalf("reused after %s", damage)
		}
	}
}

func TestSetupRunsAgainIfItWritesOutsideTheCache(t *testing.T) {
	for script, name := range map[string]string{`touch x.log`: "x.log", `touch ~/.profile`: "~/.profile"} {
		repo, c := testkit.NewRepo(t, sample()), cacheConfig(t)
		c.Setup.Run = `mkdir -p node_modules; echo ran >>node_modules/count; ` + script
		setUp(t, repo, c)
		f, _, _ := setUp(t, repo, c)
		f.expect(`cat node_modules/count`, "ran\nran")
		expectPhrase(t, f.Notes(), `also writes "`+name+`"`)
	}
}

func TestASetupThatChangesTrackedFilesStartsFromTheBaseAgain(t *testing.T) {
	for script, name := range map[string]string{`chmod +x a`: "a", `echo 1 >b`: "b", `rm -f c`: "c"} {
		repo, c := testkit.NewRepo(t, sample()), cacheConfig(t)
		c.Setup.Run = `mkdir -p ~/go/bin; echo ran >>~/go/bin/count; if mkdir node_modules; then ` + script + `; fi`
		setUp(t, repo, c)
		f, _, _ := setUp(t, repo, c)
		f.expect(`cat ~/go/bin/count; git diff --name-only`, "ran\nran\n"+name)
		expectPhrase(t, f.Notes(), `changes the tracked "`+name+`"`)

		onHost(t, repo, script+`; git commit -qam "As setup leaves it"`)
		setUp(t, repo, c)
		setUp(t, repo, c)
		if _, _, skipped := setUp(t, repo, c); !skipped {
			t.Errorf("setup still runs after %s was committed", script)
		}
	}
}

func TestASetupThatOnlyRewritesATrackedFileIsSkipped(t *testing.T) {
	eachKind(t, sample(), func(t *testing.T, repo *testkit.Repo) {
		withOddities(t, repo)
		c := cacheConfig(t)
		c.Setup.Run += `; cp a copy; mv copy a; ln -sfn a link; touch run.bat`
		setUp(t, repo, c)
		if _, _, skipped := setUp(t, repo, c); !skipped {
			t.Fatal("setup ran again")
		}
	})
}

func TestValidationGetsALaterSecondThanSetupSaw(t *testing.T) {
	f := open(t, testkit.NewRepo(t, sample()).Dir)
	f.step(`stat -c %Y a >~/compiled`)
	_, err := f.FreezeSetup(t.Context())
	testkit.Must(t, err)
	f.step(`echo x >a`)
	exported := f.export()
	_, err = f.Rebuild(t.Context(), f.into, exported)
	testkit.Must(t, err)
	f.step(`test $(stat -c %Y a) -gt $(cat ~/compiled)`)
}

func TestCacheStaysWithinItsSize(t *testing.T) {
	store := cacheStore{dir: t.TempDir(), maxBytes: 2500}
	put := func(key string, size int) error {
		time.Sleep(10 * time.Millisecond)
		_, err := store.put(cacheHeader{Key: key}, func(out io.Writer) error { _, err := out.Write(make([]byte, size)); return err })
		return err
	}
	testkit.Must(t, errors.Join(put("old", 1000), put("newer", 1000), put("newest", 1000)))
	expectPhrase(t, put("huge", 3000), "larger than")
	names, _ := readNames(store.dir)
	if slices.Sort(names); !slices.Equal(names, []string{"newer.setup", "newest.setup"}) {
		t.Fatalf("kept %q", names)
	}
}

func TestCacheEntryOfVersion1IsRead(t *testing.T) {
	store := cacheStore{dir: t.TempDir(), maxBytes: maxCacheBytes}
	testkit.Must(t, os.CopyFS(store.dir, os.DirFS("testdata/cache-v1")))
	entry, err := store.open("sample")
	testkit.Must(t, err)
	defer entry.file.Close()
	for _, name := range []string{"node_modules/dep", ".tool"} {
		top := t.TempDir()
		testkit.Must(t, unpack(t.Context(), entry.content, top, overlay.Owner{}))
		if content, err := os.ReadFile(filepath.Join(top, name)); string(content) != "sample\n" {
			t.Fatalf("%s holds %q, %v", name, content, err)
		}
	}
}
