//go:build linux

package workspace

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// readAttributes reports whether the host's attributes name a filter, and
// whether they may differ from the base's.
func (w *Workspace) readAttributes(host survey) (filtered, differ bool) {
	all := [][]byte{w.Source.UserAttributes, w.Source.InfoAttributes}
	for i := range w.base.entries {
		e := &w.base.entries[i]
		if !e.isAttributes() || e.mode == modeLink {
			continue
		}
		content, err := readSmall(filepath.Join(w.Source.Repo.Top, e.path))
		all, differ = append(all, content), differ || err != nil || host.isStale(e.path) && w.base.blobID(content) != e.id
	}
	for _, name := range host.hidden {
		differ = differ || path.Base(name) == ".gitattributes" && !w.base.entries.has(name)
	}
	return slices.ContainsFunc(all, func(content []byte) bool { return bytes.Contains(content, []byte("filter=")) }), differ
}

// filteredFiles returns the base's paths that are under a filter.
func (w *Workspace) filteredFiles(ctx context.Context, reader plumbing) (map[string]bool, error) {
	if err := reader.writeIndex(w.base.part(nil)); err != nil {
		return nil, err
	}
	answers, err := reader.feed(ctx, w.base.entries.appendPaths(nil), "check-attr", "--cached", "filter")
	filtered := map[string]bool{}
	for answer := range slices.Chunk(answers, 3) {
		if driver := answer[len(answer)-1]; driver != "unspecified" && driver != "unset" {
			filtered[answer[0]] = true
		}
	}
	return filtered, err
}

// resizedFiles returns the paths whose file on the host has another size than the base's. Git leaves
// what a filter wrote, such as a decrypted file, in place when the attribute that named the filter goes.
func (w *Workspace) resizedFiles(ctx context.Context, reader plumbing) (map[string]bool, error) {
	if !slices.ContainsFunc(w.Source.Filters, func(driver string) bool { return driver != "lfs" }) {
		return nil, nil
	}
	var ids bytes.Buffer
	for i := range w.base.entries {
		fmt.Fprintf(&ids, "%x\n", w.base.entries[i].id)
	}
	out, err := reader.Output(ctx, &ids, "cat-file", "--buffer", "--batch-check=%(objectsize)")
	sizes, resized := cursor{rest: string(out)}, map[string]bool{}
	for i := range w.base.entries {
		if e := &w.base.entries[i]; sizes.until('\n') != fmt.Sprint(e.size) {
			resized[e.path] = true
		}
	}
	return resized, err
}

// streamedBytes is the size past which git holds no whole file in memory, unless it may have to convert it.
const streamedBytes = 8 << 20

// streamLargeFiles tells git which large files have no line endings to convert.
func (w *Workspace) streamLargeFiles(ctx context.Context, g plumbing, added []found) error {
	large := slices.DeleteFunc(slices.Clone(added), func(f found) bool { return f.size <= streamedBytes })
	const asked = 4
	answers, err := g.feed(ctx, pathsOf(large), "check-attr", "text", "eol", "crlf", "working-tree-encoding")
	if err != nil || len(large) == 0 {
		return err
	}
	rules := slices.Clone(w.Source.InfoAttributes)
	for answer := range slices.Chunk(answers, 3*asked) {
		name, text, eol, crlf, encoding := answer[0], answer[2], answer[5], answer[8], answer[11]
		plain := text == "unspecified" && eol == "unspecified" && crlf == "unspecified"
		if encoding != "unspecified" || text == "unset" || plain && w.Source.AutoCRLF == "" {
			continue
		}
		keeps, err := keepsLineEndings(ctx, filepath.Join(w.current.Checkout, name), plain || text == "auto")
		if err != nil {
			return err
		}
		if keeps {
			rules = fmt.Appendf(rules, "%s -text\n", literalPattern(name))
		}
	}
	return os.WriteFile(filepath.Join(g.gitDir, "info", "attributes"), rules, 0o644)
}

// keepsLineEndings reports whether a file has no CRLF or, where git guesses what is text, a NUL.
func keepsLineEndings(ctx context.Context, path string, guessed bool) (bool, error) {
	file, _, err := regular(os.OpenFile(path, readFlags, 0))
	if err != nil {
		return false, err
	}
	defer file.Close()
	// Each chunk starts with the last byte of the one before.
	buffer, hasCRLF := make([]byte, 1<<20), false
	for ctx.Err() == nil {
		size, err := file.Read(buffer[1:])
		if err != nil {
			if errors.Is(err, io.EOF) {
				return !hasCRLF, nil
			}
			return false, err
		}
		if guessed && bytes.IndexByte(buffer[1:1+size], 0) >= 0 {
			return true, nil
		}
		hasCRLF, buffer[0] = hasCRLF || bytes.Contains(buffer[:1+size], []byte("\r\n")), buffer[size]
	}
	return false, context.Cause(ctx)
}

// literalPattern matches one path in an attributes file.
func literalPattern(name string) string {
	escape := strings.NewReplacer(`\`, `\\\\`, "*", `\\*`, "?", `\\?`, "[", `\\[`, `"`, `\"`, "\n", `\n`)
	return `"/` + escape.Replace(name) + `"`
}
