package pack

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/inspect"
)

const (
	// maxAttachments, for reports and again for logs, leaves room in a parcel for the rest.
	maxAttachments = parcel.MaxMembers / 4
	// maxLeftOutNamed keeps the record short.
	maxLeftOutNamed = 10
)

// attach adds the plain files under one folder, and never follows a link. It notes all that it leaves out.
func (p *packer) attach(folder string) error {
	if p.Dir == "" {
		return nil
	}
	files, leftOut, err := list(p.Dir, folder)
	if err != nil {
		return fmt.Errorf("cannot read the entry's %s: %w", folder, err)
	}
	if len(files) > maxAttachments {
		message := fmt.Sprintf("there are more than %d files, which is the cap; put them in one archive", maxAttachments)
		p.findings = append(p.findings, gate.Finding{Severity: gate.Block, Rule: "too-large", Path: folder, Message: message})
		return nil
	}
	if len(leftOut) > 0 {
		for i, name := range leftOut {
			leftOut[i] = p.secrets.Withhold(name)
		}
		note := fmt.Sprintf("Left out of the parcel, as not plain files with plain names (%d in all): %.200q", len(leftOut), leftOut[:min(len(leftOut), maxLeftOutNamed)])
		p.content.Record.Notes = append(slices.Clip(p.content.Record.Notes), note)
	}
	for _, file := range files {
		findings, err := inspect.Attachment(file, p.secrets)
		if err != nil {
			return err
		}
		p.findings = append(p.findings, findings...)
	}
	p.content.Files = append(p.content.Files, files...)
	return nil
}

func list(dir, folder string) (files []parcel.Source, leftOut []string, err error) {
	top := filepath.Join(dir, folder)
	err = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if path == top && errors.Is(err, fs.ErrNotExist) || len(files) > maxAttachments {
			return fs.SkipAll
		}
		if err != nil || path == top {
			return err
		}
		name := folder + filepath.ToSlash(path[len(top)+1:])
		info, err := entry.Info()
		switch named := parcel.CheckName(name) == nil; {
		case err != nil, named && entry.IsDir():
			return err
		case named && info.Mode().IsRegular():
			files = append(files, parcel.FromFile(name, path, info.Size()))
			return nil
		}
		if leftOut = append(leftOut, name); entry.IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return files, leftOut, err
}
