package parcel

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
)

const (
	// MaxPathBytes caps a path in a patch, as Linux caps it.
	MaxPathBytes = 4096
	// foldersPerFile, times the files that a policy allows, caps the trees that git must write.
	foldersPerFile = 10
	// git copies a whole file for each hunk, so one file's hunks are capped: alone, and times their bytes.
	maxHunks, maxHunkWork = 1000, 1 << 30
)

// ErrScattered is wrapped by the error for a file with too many hunks. More context between them makes fewer.
var ErrScattered = errors.New("too many hunks")

// Extent is how much a patch changes.
type Extent struct {
	Files int
	// Size is the patch's length, with each binary file counted as unpacked if that is more.
	Size int64
	// Paths are those that the patch changes.
	Paths []string
}

// Over reports whether the extent passes a limit.
func (e Extent) Over(limit Extent) bool { return e.Files > limit.Files || e.Size > limit.Size }

// Measure reads a patch before git does, which would unpack whatever it is
// told to. It accepts only what `git diff --binary --no-renames` writes, and
// stops as soon as the extent is over the limit.
func Measure(patch io.Reader, limit Extent) (Extent, error) {
	s := &patchScanner{reader: bufio.NewReaderSize(patch, 64<<10), limit: limit, deleted: map[string]bool{}, folders: map[string]bool{}}
	for s.next(); s.more(); {
		s.section()
	}
	if s.Over(limit) {
		return s.Extent, nil
	}
	return s.Extent, s.err
}

type patchScanner struct {
	Extent
	limit  Extent
	reader *bufio.Reader
	// line is the current line without its end, cut at the reader's buffer; nil after the last.
	line   []byte
	number int
	// deleted holds every path so far, and whether its section deletes it.
	deleted map[string]bool
	folders map[string]bool
	err     error
}

func (s *patchScanner) more() bool { return s.line != nil && s.err == nil && !s.Over(s.limit) }

func (s *patchScanner) at(prefix string) bool {
	return s.more() && bytes.HasPrefix(s.line, []byte(prefix))
}

func (s *patchScanner) fail(class Class, format string, args ...any) {
	if s.err == nil {
		s.err = malformed(class, "line %d of the patch %s", s.number, fmt.Sprintf(format, args...))
	}
}

func (s *patchScanner) next() {
	chunk, err := s.reader.ReadSlice('\n')
	s.line = append(s.line[:0], chunk...)
	s.number++
	for s.Size += int64(len(chunk)); errors.Is(err, bufio.ErrBufferFull) && !s.Over(s.limit); s.Size += int64(len(chunk)) {
		chunk, err = s.reader.ReadSlice('\n')
	}
	switch {
	case errors.Is(err, io.EOF) && len(s.line) == 0:
		s.line = nil
	case err != nil:
		s.fail(BadPatch, "is cut short: %v", err)
	default:
		s.line = bytes.TrimSuffix(s.line, []byte("\n"))
	}
}

func (s *patchScanner) section() {
	name, before, after := s.names()
	s.next()
	s.count(name)
	for s.at("index ") || s.at("old mode ") || s.at("new mode ") || s.at("new file mode ") || s.at("deleted file mode ") {
		s.next()
	}
	switch {
	case s.at("GIT binary patch"):
		s.next()
		s.binaryHunk()
		s.binaryHunk()
	case s.at("--- "):
		s.side("--- ", before)
		s.side("+++ ", after)
		s.textHunks(name)
	}
}

func (s *patchScanner) textHunks(name string) {
	for hunks, start := int64(1), s.Size; s.at("@@ -"); hunks++ {
		if s.textHunk(); s.err == nil && (hunks > maxHunks || hunks*(s.Size-start) > maxHunkWork) {
			s.fail(OverCap, "gives %.200q more hunks than git applies in good time", name)
			s.err = errors.Join(s.err, ErrScattered)
		}
	}
}

// names reads a section's first line, whose two halves must name one path.
func (s *patchScanner) names() (name, before, after string) {
	both, ok := strings.CutPrefix(string(s.line), "diff --git ")
	before, after = both[:len(both)/2], strings.TrimPrefix(both[len(both)/2:], " ")
	name, err := before, error(nil)
	if strings.HasPrefix(before, `"`) {
		name, err = strconv.Unquote(before)
	}
	name, prefixed := strings.CutPrefix(name, "a/")
	if !ok || err != nil || !prefixed || name != path.Clean(name) || after != strings.Replace(before, "a/", "b/", 1) {
		s.fail(BadPatch, "does not start the change of one file")
	}
	return name, before, after
}

func (s *patchScanner) count(name string) {
	if len(name) > MaxPathBytes {
		s.fail(OverCap, "has a path of more than %d bytes: %.80q", MaxPathBytes, name)
		return
	}
	// A file that becomes a link is deleted in one section and created in the next.
	wasDeleted, again := s.deleted[name]
	if again && (!wasDeleted || !s.at("new file mode ")) {
		s.fail(Duplicate, "changes %q again", name)
	}
	if !again {
		s.Paths = append(s.Paths, name)
	}
	s.deleted[name] = s.at("deleted file mode ")
	s.Files = len(s.deleted)
	for end := strings.LastIndexByte(name, '/'); end > 0 && !s.folders[name[:end]]; end = strings.LastIndexByte(name[:end], '/') {
		s.folders[name[:end]] = true
	}
	if most := MaxPathBytes + foldersPerFile*s.limit.Files; len(s.folders) > most {
		s.fail(OverCap, "brings the folders that it changes to more than %d", most)
	}
}

func (s *patchScanner) side(prefix, name string) {
	if line := strings.TrimSuffix(string(s.line), "\t"); line != prefix+name && line != prefix+"/dev/null" {
		s.fail(BadPatch, "names another file than its section does")
	}
	s.next()
}

func (s *patchScanner) textHunk() {
	ranges := strings.SplitN(string(s.line), " ", 4)
	if len(ranges) < 4 {
		s.fail(BadPatch, "is not a hunk's header")
		return
	}
	before, after := lineCount(ranges[1]), lineCount(ranges[2])
	for s.next(); s.more() && (before > 0 || after > 0 || s.at(`\`)); s.next() {
		switch {
		case s.at(" "):
			before, after = before-1, after-1
		case s.at("-"):
			before--
		case s.at("+"):
			after--
		case !s.at(`\`):
			s.fail(BadPatch, "is not part of a hunk")
		}
	}
	if before != 0 || after != 0 {
		s.fail(BadPatch, "ends a hunk whose length is wrong")
	}
}

// lineCount reads "-START,COUNT" or "-START", and gives -1 for what is neither.
func lineCount(span string) int {
	_, written, ok := strings.Cut(span, ",")
	if !ok {
		return 1
	}
	count, err := strconv.Atoi(written)
	if err != nil {
		return -1
	}
	return count
}
