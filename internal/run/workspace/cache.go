//go:build linux

package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/fspath"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// CacheConfig says where setup's results are kept, and what they depend on.
type CacheConfig struct {
	// Dir exists, and Owner owns it and the entries.
	Dir   string
	Owner overlay.Owner
	// Writer names this run in the record of any run that reuses its entry.
	Writer string
	// Image must change with the image: its digest, or the host's toolchain versions.
	Repository, Ref, Image string
	Env                    map[string]string
	Setup                  config.Setup
}

// Cache keeps what setup leaves in its declared paths, for later runs with the same key.
type Cache struct {
	w     *Workspace
	store cacheStore
	// checkout and home are the cached paths in each.
	checkout, home subtrees
	key, writer    string
	// homeOnly says that the restored entry held nothing of the checkout.
	homeOnly bool
}

// Cache prepares the cache of a setup that has cache paths.
func (w *Workspace) Cache(c CacheConfig) (*Cache, error) {
	var inCheckout, inHome []string
	for _, name := range c.Setup.CachePaths {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			inHome = append(inHome, rest)
		} else {
			inCheckout = append(inCheckout, name)
		}
	}
	cache := &Cache{w: w, store: cacheStore{dir: c.Dir, owner: c.Owner, maxBytes: maxCacheBytes}, writer: c.Writer}
	var err error
	if cache.checkout, err = parseSubtrees("setup.cache.paths", inCheckout); err != nil {
		return nil, err
	}
	if cache.home, err = parseSubtrees("setup.cache.paths", inHome); err != nil {
		return nil, err
	}
	cache.key, err = w.cacheKey(c)
	return cache, err
}

// Restore puts a saved entry in the places, before setup. It returns nil if
// there is none. With skipSetup, the entry holds all that setup made; without,
// setup must run over it.
func (c *Cache) Restore(ctx context.Context) (use *parcel.CacheUse, skipSetup bool, err error) {
	entry, err := c.store.open(c.key)
	if err != nil {
		if !absent(err) {
			c.w.notef("The setup cache's entry was damaged (%v), so it was dropped and setup ran afresh.", err)
		}
		return nil, false, nil
	}
	defer entry.file.Close()
	for _, top := range []string{c.w.current.Checkout, c.w.current.Home} {
		if err := unpack(ctx, entry.content, top, c.w.user()); err != nil {
			if ctx.Err() == nil {
				c.store.drop(c.key)
			}
			return nil, false, fmt.Errorf("restore the setup cache, whose entry is now dropped: %w", err)
		}
	}
	if c.homeOnly = entry.HomeOnly; len(entry.Outside) > 0 && !entry.HomeOnly {
		advice := "List that in setup.cache.paths to skip setup."
		if slices.ContainsFunc(entry.Outside, c.w.includes.covers) {
			advice = "What lies under `include` is never cached."
		}
		c.w.notef("Setup ran again over its cache, because it also writes %s. %s", some(entry.Outside), advice)
	}
	return entry.use(true), len(entry.Outside) == 0 && !entry.HomeOnly, nil
}

// Reconsider comes after a setup that ran over a restored entry. It drops one that
// left out the checkout for the sake of a change that has been committed since.
func (c *Cache) Reconsider(ctx context.Context) error {
	if !c.homeOnly {
		return nil
	}
	_, _, tracked, err := c.listCheckout(ctx)
	if len(tracked) > 0 {
		c.w.notef("Setup ran again, and only its paths under ~/ were restored, because it changes the tracked %s. Commit that change to skip setup.", some(tracked))
	} else if err == nil {
		c.store.drop(c.key)
	}
	return err
}

// Save stores the cached paths after a setup that succeeded, before
// FreezeSetup. An entry that cannot be stored is only noted, and gives nil.
func (c *Cache) Save(ctx context.Context) (*parcel.CacheUse, error) {
	if c.w.setup != nil {
		return nil, fault.Failf("the setup cache cannot be saved once steps may have run")
	}
	use, err := c.save(ctx)
	if err != nil && ctx.Err() == nil {
		c.w.notef("The setup cache was not saved: %v.", err)
		return nil, nil
	}
	return use, err
}

func (c *Cache) save(ctx context.Context) (*parcel.CacheUse, error) {
	places := c.w.current
	checkout, outside, tracked, err := c.listCheckout(ctx)
	if err != nil {
		return nil, err
	}
	if len(tracked) > 0 {
		// Over its own output a package manager sees nothing to do, and would not change those files again.
		checkout = nil
	}
	home, outsideHome, err := c.listHome(ctx)
	if err != nil {
		return nil, err
	}
	if reports, _ := readNames(places.Reports); len(reports) > 0 {
		outside = append(outside, "$AIRLOCK_REPORTS")
	}
	outside = topmost(slices.Concat(outside, outsideHome))
	header := cacheHeader{Key: c.key, Writer: c.writer, Outside: outside[:min(len(outside), 3)], HomeOnly: len(tracked) > 0}
	return c.store.put(header, func(out io.Writer) error {
		if err := pack(ctx, out, places.Checkout, checkout); err != nil {
			return err
		}
		return pack(ctx, out, places.Home, home)
	})
}

// listCheckout parts what setup changed into what is cached, what lies outside, and the
// tracked files. Those always come from the base, which the key does not cover.
func (c *Cache) listCheckout(ctx context.Context) (cached []found, outside, tracked []string, err error) {
	roots, err := c.w.changedRoots()
	if err != nil {
		return nil, nil, nil, err
	}
	all, err := walk(ctx, c.w.current.Checkout, roots)
	intact := map[string]bool{}
	for _, f := range all {
		switch e, isTracked := c.w.base.entries.find(f.path); {
		case isTracked:
			intact[f.path] = e.mode == modeSubmodule || c.w.stillHolds(f)
		case fspath.Within(f.path, ".git"):
		case c.checkout.covers(f.path) && !c.w.includes.covers(f.path):
			cached = append(cached, f)
		case !c.checkout.below(f.path) || !f.mode.IsDir():
			outside = append(outside, f.path)
		}
	}
	tracked = slices.DeleteFunc(c.w.baseUnder(roots).appendPaths(nil), func(name string) bool { return intact[name] })
	return cached, outside, tracked, err
}

// stillHolds reports whether a file was only touched or written again, as a lockfile often is.
func (w *Workspace) stillHolds(f found) bool {
	e, _ := w.laidOut.entries.find(f.path)
	full := filepath.Join(w.current.Checkout, f.path)
	if e.mode == modeLink {
		target, err := os.Readlink(full)
		return err == nil && w.base.blobID([]byte(target)) == e.id
	}
	content, err := readSmall(full)
	if err != nil || f.size != int64(e.size) || e.mode&0o100 != uint32(f.mode&0o100) {
		return false
	}
	return w.base.blobID(content) == e.id || w.base.blobID(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))) == e.id
}

func (c *Cache) listHome(ctx context.Context) (cached []found, outside []string, err error) {
	// Package managers fill these on their own, and nothing that they installed needs them.
	byproducts := subtrees{".npm", ".cache/pip", ".cache/uv", ".cache/yarn", ".cache/node-gyp", ".cache/go-build", ".config/go/telemetry", "go/pkg/sumdb", ".rustup/settings.toml"}
	all, err := walkAll(ctx, c.w.current.Home)
	for _, f := range all {
		parent := f.mode.IsDir() && (c.home.below(f.path) || byproducts.below(f.path))
		if c.home.covers(f.path) {
			cached = append(cached, f)
		} else if !parent && !byproducts.covers(f.path) {
			outside = append(outside, "~/"+f.path)
		}
	}
	return cached, outside, err
}
