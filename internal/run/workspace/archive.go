//go:build linux

package workspace

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// copyFiles copies files of from to the same paths in to, for an owner.
func copyFiles(ctx context.Context, from string, all []found, to string, owner overlay.Owner) error {
	if len(all) == 0 {
		return nil
	}
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(pack(ctx, writer, from, all)) }()
	return unpack(ctx, reader, to, owner)
}

// copyAll copies all that is in from.
func copyAll(ctx context.Context, from, to string, owner overlay.Owner) error {
	all, err := walkAll(ctx, from)
	if err != nil {
		return err
	}
	return copyFiles(ctx, from, all, to, owner)
}

// pack writes folders, files and links as a tar archive. Nothing else has content to keep.
func pack(ctx context.Context, out io.Writer, top string, all []found) error {
	root, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer root.Close()
	archive, names := tar.NewWriter(out), map[fileID]string{}
	for _, f := range all {
		header := &tar.Header{Name: f.path, Mode: int64(f.mode.Perm()), Format: tar.FormatGNU}
		switch {
		case f.mode.IsDir():
			header.Typeflag = tar.TypeDir
			err = archive.WriteHeader(header)
		case f.mode.IsRegular():
			err = packFile(archive, header, root, names)
		case f.mode.Type() == fs.ModeSymlink:
			header.Typeflag = tar.TypeSymlink
			if header.Linkname, err = os.Readlink(filepath.Join(top, f.path)); err == nil {
				err = archive.WriteHeader(header)
			}
		}
		if err = errors.Join(err, context.Cause(ctx)); err != nil {
			return fmt.Errorf("copy %q: %w", f.path, err)
		}
	}
	return archive.Close()
}

type fileID struct{ device, inode uint64 }

// packFile writes a file's content once, and its other names as hard links to the first.
func packFile(archive *tar.Writer, header *tar.Header, root *os.Root, names map[fileID]string) error {
	file, info, err := regular(root.OpenFile(header.Name, readFlags, 0))
	if err != nil {
		return err
	}
	defer file.Close()
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && stat.Nlink > 1 {
		id := fileID{stat.Dev, stat.Ino}
		if header.Linkname = names[id]; header.Linkname != "" {
			header.Typeflag = tar.TypeLink
			return archive.WriteHeader(header)
		}
		names[id] = header.Name
	}
	header.Size, header.ModTime = info.Size(), info.ModTime()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, header.Size)
	return err
}

// unpack extracts one archive under top. It keeps any file that is already there.
func unpack(ctx context.Context, in io.Reader, top string, owner overlay.Owner) error {
	out, err := openFolder(top, owner)
	if err != nil {
		return err
	}
	defer out.Close()
	for archive := tar.NewReader(in); ctx.Err() == nil; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch name := path.Clean(header.Name); header.Typeflag {
		case tar.TypeDir:
			if err = out.mkdirAll(name); err == nil {
				err = out.Chmod(name, fs.FileMode(header.Mode).Perm())
			}
		case tar.TypeLink:
			if err = out.mkdirAll(path.Dir(name)); err == nil {
				err = out.Link(header.Linkname, name)
			}
		case tar.TypeSymlink:
			err = out.link(name, header.Linkname)
		default:
			if err = out.write(name, fs.FileMode(header.Mode).Perm(), archive); err == nil {
				// Compiled files often record their source's time.
				err = out.Chtimes(name, header.ModTime, header.ModTime)
			}
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return context.Cause(ctx)
}
