package quarantine

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// FileDiff is one file's part of a diff for people to read.
type FileDiff struct {
	// From is the path before; it differs from To for a move.
	From, To string
	// Binary says that git shows no hunks for it.
	Binary bool
	// Hunks runs from the first "@@" line on.
	Hunks string
}

// Diff calls visit for each changed file, with moves recognised. It holds one file's diff at a time.
func (s *Store) Diff(ctx context.Context, base, tree string, changes []Change, visit func(FileDiff) error) error {
	large := largeOf(changes)
	for _, change := range large {
		if err := visit(FileDiff{From: string(change.Path), To: string(change.Path), Binary: true}); err != nil {
			return err
		}
	}
	base, tree, err := s.without(ctx, base, tree, large)
	if err != nil {
		return err
	}
	return pipe(
		func(w io.Writer) error {
			return s.Git.Stream(ctx, nil, w, diffTree("--find-renames", "-l200", "-z", "--raw", "--patch", base, tree)...)
		},
		func(r io.Reader) error { return readDiff(bufio.NewReaderSize(r, 64<<10), visit) },
	)
}

// DiffAsText returns the hunks between two blobs, even if git takes one for binary.
func (s *Store) DiffAsText(ctx context.Context, before, after string) (string, error) {
	out, err := s.Git.Output(ctx, nil, "diff", "--text", "--no-ext-diff", "--no-textconv", before, after)
	_, hunks, _ := strings.Cut(string(out), "\n@@")
	return "@@" + hunks, err
}

// readDiff reads git's list of files, and then one section for each, in the same order.
func readDiff(r *bufio.Reader, visit func(FileDiff) error) error {
	var files []FileDiff
	var sections []int
	for status := field(r); status != ""; status = field(r) {
		file, kind := FileDiff{From: field(r)}, status[strings.LastIndexByte(status, ' ')+1:]
		if file.To = file.From; strings.HasPrefix(kind, "R") {
			file.To = field(r)
		}
		// A change of type is a deletion and then an addition.
		files, sections = append(files, file), append(sections, 1+strings.Count(kind, "T"))
	}
	for i, file := range files {
		for range sections[i] {
			if err := file.readSection(r); err != nil {
				return fmt.Errorf("reading the diff of %q: %w", file.To, err)
			}
		}
		if err := visit(file); err != nil {
			return err
		}
	}
	if _, err := r.Peek(1); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("git's diff has more sections than files"), err)
	}
	return nil
}

func field(r *bufio.Reader) string {
	text, _ := r.ReadString(0)
	return strings.TrimSuffix(text, "\x00")
}

func (f *FileDiff) readSection(r *bufio.Reader) error {
	const start = "diff --git "
	var hunks strings.Builder
	for {
		line, err := r.ReadString('\n')
		if err != nil {
			return err
		}
		if hunks.Len() > 0 || strings.HasPrefix(line, "@@ ") {
			hunks.WriteString(line)
		}
		f.Binary = f.Binary || strings.HasPrefix(line, "Binary files ")
		if next, _ := r.Peek(len(start)); len(next) == 0 || string(next) == start {
			f.Hunks += hunks.String()
			return nil
		}
	}
}
