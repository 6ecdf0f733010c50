package quarantine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/airlock-action/airlock/internal/git"
)

// Objects reads any number of objects through one git process.
type Objects struct {
	requests *os.File
	pipe     *io.PipeReader
	answers  *bufio.Reader
	done     chan struct{}
	folders  map[string]map[string]Side
}

// Objects starts a reader, which the caller closes.
func (s *Store) Objects(ctx context.Context) (*Objects, error) { return ObjectsOf(ctx, s.Git) }

// ObjectsOf starts a reader of any repository's objects, which the caller closes.
func ObjectsOf(ctx context.Context, repo git.Runner) (*Objects, error) {
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	pipe, stdout := io.Pipe()
	o := &Objects{requests: requests, pipe: pipe, answers: bufio.NewReaderSize(pipe, 64<<10), done: make(chan struct{}), folders: map[string]map[string]Side{}}
	go func() {
		defer close(o.done)
		defer stdin.Close()
		stdout.CloseWithError(cmp.Or(repo.Stream(ctx, stdin, stdout, "cat-file", "--batch"), io.ErrUnexpectedEOF))
	}()
	return o, nil
}

// Close ends the git process.
func (o *Objects) Close() error {
	err := errors.Join(o.requests.Close(), o.pipe.Close())
	<-o.done
	return err
}

// Copy streams an object's content. A missing one is fs.ErrNotExist.
func (o *Objects) Copy(w io.Writer, object string) error {
	_, err := o.copy(w, object)
	return err
}

// Bytes returns the content of an object that is known not to be large.
func (o *Objects) Bytes(object string) ([]byte, error) {
	var content bytes.Buffer
	err := o.Copy(&content, object)
	return content.Bytes(), err
}

func (o *Objects) copy(w io.Writer, name string) (id string, err error) {
	_, askErr := fmt.Fprintln(o.requests, name)
	header, err := o.answers.ReadString('\n')
	if err := cmp.Or(err, askErr); err != nil {
		return "", err
	}
	var kind string
	var size int64
	if _, err := fmt.Sscan(header, &id, &kind, &size); err != nil {
		return "", fmt.Errorf("git cannot read the object %s: %w", name, fs.ErrNotExist)
	}
	if _, err := io.CopyN(w, o.answers, size); err != nil {
		return "", err
	}
	_, err = o.answers.Discard(1)
	return id, err
}

// Folder returns a tree's entries by name, without their sizes.
func (o *Objects) Folder(tree string) (map[string]Side, error) {
	if entries, ok := o.folders[tree]; ok {
		return entries, nil
	}
	var content bytes.Buffer
	id, err := o.copy(&content, tree+"^{tree}")
	if err != nil {
		return nil, err
	}
	entries, idSize := map[string]Side{}, len(id)/2
	for rest := content.Bytes(); len(rest) > 0; rest = rest[idSize:] {
		var head []byte
		if head, rest, _ = bytes.Cut(rest, []byte{0}); len(rest) < idSize {
			return nil, fmt.Errorf("the tree %s is damaged", id)
		}
		mode, name, _ := bytes.Cut(bytes.TrimLeft(head, "0"), []byte(" "))
		entries[string(name)] = Side{Mode: string(mode), Object: hex.EncodeToString(rest[:idSize])}
	}
	o.folders[tree] = entries
	return entries, nil
}
