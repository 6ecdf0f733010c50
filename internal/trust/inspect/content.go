package inspect

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"io"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

func (in *inspector) content(change quarantine.Change) error {
	if change.Old.Object == change.New.Object {
		return nil
	}
	if change.IsLarge() {
		return in.large(change)
	}
	before, err := in.read(change.Old)
	if err != nil {
		return err
	}
	after, err := in.read(change.New)
	if err != nil {
		return err
	}
	// A binary patch carries the old file too, compressed, where a search of the patch would miss it.
	if in.Secrets.In(after) || (IsBinary(before) || IsBinary(after)) && in.Secrets.In(before) {
		in.add(Leak(change.Path))
	}
	if IsBinary(after) {
		in.add(flag("binary", change.Path, "is binary: %s, sha256:%x", strict.Size(len(after)), sha256.Sum256(after)))
	}
	in.add(lookAlikes(change.Path, after, before)...)
	in.add(invisible(change.Path, after, before)...)
	in.add(lifecycleScripts(change.Path, after, before)...)
	return nil
}

func (in *inspector) read(side quarantine.Side) ([]byte, error) {
	if !side.IsBlob() {
		return nil, nil
	}
	return in.objects.Bytes(side.Object)
}

// large streams a file that has no diff, so that memory does not grow with it.
func (in *inspector) large(change quarantine.Change) error {
	if !change.New.IsBlob() {
		return nil
	}
	hash, watch, head := sha256.New(), &watcher{Secrets: in.Secrets}, &Head{Limit: parcel.LargeBlob}
	if err := in.objects.Copy(io.MultiWriter(hash, watch, head), change.New.Object); err != nil {
		return err
	}
	if watch.found {
		in.add(Leak(change.Path))
	}
	in.add(flag("large-file", change.Path, "is too large to show a diff of: %s, sha256:%x", strict.Size(change.New.Size), hash.Sum(nil)))
	in.add(lookAlikes(change.Path, head.Bytes, nil)...)
	return nil
}

// IsBinary is git's own test: a NUL among the first 8,000 bytes.
func IsBinary(content []byte) bool { return bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0 }

// IsReadable reports whether content is text but for a few stray bytes. One NUL must not hide a script's diff.
func IsReadable(content []byte) bool {
	stray := 0
	for _, r := range string(content) {
		if r == utf8.RuneError || r < ' ' && !unicode.IsSpace(r) {
			stray++
		}
	}
	return !IsBinary(content) || stray*10 <= len(content)
}

func isInvisible(r rune) bool {
	if r < utf8.RuneSelf {
		return unicode.IsControl(r) && !strings.ContainsRune("\t\n\f", r)
	}
	return unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// invisible reports the first new line that does not look like what it is.
func invisible(name string, after, before []byte) []gate.Finding {
	if IsBinary(after) && !IsReadable(after) {
		return nil
	}
	var known map[string]bool
	number := 0
	for line := range bytes.Lines(bytes.TrimPrefix(after, []byte("\ufeff"))) {
		number++
		r, found := firstInvisible(bytes.TrimRight(line, "\r\n"))
		if found && known == nil {
			known = lineSet(bytes.TrimPrefix(before, []byte("\ufeff")))
		}
		if found && !known[string(line)] {
			finding := flag("invisible", name, "has the invisible or direction-changing character %U", r)
			finding.Line = number
			return []gate.Finding{finding}
		}
	}
	return nil
}

// firstInvisible passes over the joiners and selectors that an emoji is made with.
func firstInvisible(line []byte) (found rune, ok bool) {
	var previous rune
	for _, r := range string(line) {
		if isInvisible(r) {
			afterEmoji := unicode.In(previous, unicode.So, unicode.Sk)
			if partOfEmoji := r == '\ufe0f' && afterEmoji || r == '\u200d' && (afterEmoji || previous == '\ufe0f'); !partOfEmoji {
				return r, true
			}
		}
		previous = r
	}
	return 0, false
}

func lineSet(content []byte) map[string]bool {
	lines := map[string]bool{}
	for line := range bytes.Lines(content) {
		lines[string(line)] = true
	}
	return lines
}

// lifecycleScripts reports the scripts of a package.json that npm runs unasked.
func lifecycleScripts(name string, after, before []byte) (findings []gate.Finding) {
	if path.Base(name) != "package.json" {
		return nil
	}
	was, is := scriptsOf(before), scriptsOf(after)
	for script := range strings.FieldsSeq("preinstall install postinstall prepublish preprepare prepare postprepare") {
		if is[script] != nil && !bytes.Equal(is[script], was[script]) {
			findings = append(findings, flag("install-script", name, "its %s script, which runs on install, is now %.200s", script, is[script]))
		}
	}
	return findings
}

// scriptsOf uses maps, whose keys match exactly as npm's do. A file that is not JSON has no scripts.
func scriptsOf(content []byte) (scripts map[string]json.RawMessage) {
	var manifest map[string]json.RawMessage
	if json.Unmarshal([]byte(strict.Text(content)), &manifest) != nil || json.Unmarshal(manifest["scripts"], &scripts) != nil {
		return nil
	}
	return scripts
}
