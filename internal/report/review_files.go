package report

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/strict"
)

const (
	linkMode      = "120000"
	submoduleMode = "160000"
	programMode   = "100755"
)

// fewFiles can be taken in without a list of them.
const fewFiles = 5

// changes shows each file with its diff. whole says that nothing was left out.
func changes(r Review, room room) (p page, whole bool) {
	bySetup := map[string]bool{}
	for _, path := range r.Manifest.SetupPaths {
		bySetup[path] = true
	}
	shown := r.Files[:min(len(r.Files), room.files)]
	share := fairShare(mapped(shown, func(f File) int { return diffCost(f.Diff) }), room.diff)
	whole = len(shown) == len(r.Files)
	title := func(f File) line { return fileTitle(f, bySetup[f.Path]) }
	if room.open && len(shown) > fewFiles {
		p = page{each(r.Files, maxItems, func(f File) item { return item{line: title(f)} })}
	}
	for _, f := range shown {
		body, all := fileBody(f, share)
		p = append(p, fold{title: title(f), open: room.open, body: body})
		whole = whole && all
	}
	if hidden := len(r.Files) - len(shown); hidden > 0 {
		p = append(p, list{{tone: warn, line: line{sayf("Not shown here: %s.", count(hidden, "more changed file"))}}})
	}
	return p, whole
}

func fileTitle(f File, bySetup bool) line {
	title := line{{text: clip(f.Path, maxSpan), tone: strong, literal: true}}
	if f.OldPath != "" && f.OldPath != f.Path {
		title = append(title, say(" from "), literal(f.OldPath))
	}
	tag := func(applies bool, t tone, text string) {
		if applies {
			title = append(title, say(" "), toned(t, text))
		}
	}
	tag(f.OldMode == "", good, "new")
	tag(f.NewMode == "", bad, "deleted")
	tag(f.OldMode != "" && f.NewMode != "" && f.OldMode != f.NewMode, warn, "mode "+f.OldMode+" to "+f.NewMode)
	tag(f.NewMode == programMode && f.OldMode != programMode, warn, "executable")
	tag(f.NewMode == linkMode, warn, "symbolic link")
	tag(f.NewMode == submoduleMode, warn, "submodule")
	tag(f.Binary && f.Size <= parcel.LargeBlob, warn, "binary")
	tag(f.Size > parcel.LargeBlob, warn, "too large to show")
	tag(f.Test, faint, "test")
	tag(bySetup, warn, "changed by setup")
	tag(f.Added > 0, good, fmt.Sprintf("+%d", f.Added))
	tag(f.Deleted > 0, bad, fmt.Sprintf("−%d", f.Deleted))
	return title
}

func fileBody(f File, budget int) (body page, whole bool) {
	switch {
	case f.Binary && f.NewMode == "":
		return page{paragraph{say("A binary file, deleted.")}}, true
	case f.Binary:
		return page{binary(f.Size, f.Digest)}, true
	case f.Diff == "" && !f.Cut && f.Added+f.Deleted == 0:
		return page{paragraph{toned(faint, "No line changed.")}}, true
	}
	h := hunks{path: f.Path}
	h.lines, whole = parseHunks(f.Diff, budget)
	shown := len(slices.DeleteFunc(slices.Clone(h.lines), func(l diffLine) bool { return l.kind != '+' && l.kind != '-' }))
	switch missing := f.Added + f.Deleted - shown; {
	case missing > 0:
		h.note = fmt.Sprintf("Truncated: %d of %s not shown.", missing, count(f.Added+f.Deleted, "changed line"))
	case f.Cut || !whole:
		h.note = "Truncated: a part of this diff is not shown."
	}
	return page{h}, h.note == ""
}

func binary(size int64, digest string) paragraph {
	kind := "binary file"
	if size > parcel.LargeBlob {
		kind = "file"
	}
	p := paragraph{sayf("A %s of %d bytes", kind, size)}
	if size >= 1<<10 {
		p = append(p, sayf(" (%s)", strict.Size(size)))
	}
	if digest != "" {
		p = append(p, say(", "), literal("sha256:"+strings.TrimPrefix(digest, "sha256:")))
	}
	return p
}

func reports(r Review, room room) page {
	if len(r.Reports) == 0 {
		return nil
	}
	p := page{paragraph{toned(warn, "The steps wrote these. Any claim in them may be false.")}}
	shown := r.Reports[:min(len(r.Reports), room.files)]
	share := fairShare(mapped(shown, func(a Attachment) int { return diffCost(a.Text) }), room.attachments)
	for _, a := range shown {
		title := line{{text: clip(a.Name, maxSpan), tone: strong, literal: true}, say(" "), toned(warn, "untrusted"), toned(faint, " "+strict.Size(a.Size).String())}
		p = append(p, fold{title: title, open: room.open, body: page{reportBody(a, share)}})
	}
	if hidden := len(r.Reports) - len(shown); hidden > 0 {
		p = append(p, list{{tone: warn, line: line{sayf("Not shown here: %s.", count(hidden, "more report"))}}})
	}
	return p
}

func reportBody(a Attachment, budget int) block {
	if strings.Contains(a.Text, "\x00") {
		return binary(a.Size, a.Digest)
	}
	text := a.Text
	if len(text) > budget {
		text = text[:runeBoundary(text, budget)]
	}
	v := verbatim{text: readable(text)}
	if missing := max(a.Size, int64(len(a.Text))) - int64(len(text)); missing > 0 {
		v.note = fmt.Sprintf("Truncated: %s not shown.", count(int(missing), "byte"))
	}
	return v
}

// logTail shows the end of the log of that name, if the review has it.
func logTail(r Review, name string, budget int, open bool) page {
	const maxLines = 40
	i := slices.IndexFunc(r.Logs, func(a Attachment) bool {
		return name != "" && strings.TrimPrefix(a.Name, "logs/") == strings.TrimPrefix(name, "logs/")
	})
	if i < 0 || r.Logs[i].Text == "" || budget == 0 {
		return nil
	}
	text := r.Logs[i].Text
	text = text[max(0, len(text)-budget):]
	lines := slices.Collect(strings.Lines(text))
	text = strings.Join(lines[max(0, len(lines)-maxLines):], "")
	v := verbatim{text: readable(strings.TrimLeft(text, string(utf8.RuneError)))}
	if int64(len(text)) < r.Logs[i].Size {
		v.note = "Truncated: this is only the end of the log."
	}
	return page{fold{title: line{say("Output, from "), literal(name), say(" "), toned(warn, "untrusted")}, open: open, body: page{v}}}
}

func readable(text string) string { return uncoloured(strings.ReplaceAll(text, "\r\n", "\n")) }
