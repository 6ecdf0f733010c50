//go:build linux

package workspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// Source is all that the supervisor learns of a repository and of the user's
// git config. It is plain data: nothing in it names a program to run.
type Source struct {
	Repo git.Repo `json:"repo"`
	// Base is a commit's id and Tree is its tree's.
	Base string `json:"base"`
	Tree string `json:"tree"`
	// Branch names the base inside the sandbox.
	Branch string `json:"branch"`
	// Owner owns the checkout's top folder.
	Owner overlay.Owner `json:"owner"`
	// Excludes joins the user's own ignore file and the repository's info/exclude.
	Excludes []byte `json:"excludes,omitempty"`
	// A tree's own attributes rank above UserAttributes and below InfoAttributes.
	UserAttributes []byte `json:"user-attributes,omitempty"`
	InfoAttributes []byte `json:"info-attributes,omitempty"`
	// AutoCRLF is "true", "input" or empty, and CRLF says that core.eol is "crlf".
	AutoCRLF string `json:"autocrlf,omitempty"`
	CRLF     bool   `json:"crlf,omitempty"`
	// Filters names the filter drivers that the user has.
	Filters []string `json:"filters,omitempty"`
	Shallow []byte   `json:"shallow,omitempty"`
	Partial bool     `json:"partial,omitempty"`
}

// Describe reads a repository as the caller. base is any name of a commit.
func Describe(ctx context.Context, repo git.Repo, base string) (Source, error) {
	s := Source{Repo: repo}
	var calls errgroup.Group
	calls.Go(func() error { return s.resolve(ctx, base) })
	calls.Go(func() error { return s.readBranch(ctx) })
	calls.Go(func() error { return s.readConfig(ctx) })
	if err := calls.Wait(); err != nil {
		return Source{}, err
	}
	var top syscall.Stat_t
	if err := syscall.Stat(repo.Top, &top); err != nil {
		return Source{}, &os.PathError{Op: "stat", Path: repo.Top, Err: err}
	}
	s.Owner = overlay.Owner{UID: int(top.Uid), GID: int(top.Gid)}
	var err error
	s.Shallow, err = joinFiles(filepath.Join(repo.CommonDir, "shallow"))
	return s, err
}

func (s *Source) resolve(ctx context.Context, base string) error {
	query := strings.NewReader(base + "^{commit}\n" + base + "^{tree}\n")
	out, err := s.Repo.Git().Output(ctx, query, "cat-file", "--batch-check=%(objectname) %(objecttype)")
	if err != nil {
		return err
	}
	words := strings.Fields(string(out))
	if len(words) != 4 || words[1] != "commit" || words[3] != "tree" {
		return fault.Misusef("the repository has no commit %q to start from", base).WithFix("commit your files first, or fetch that commit")
	}
	s.Base, s.Tree = words[0], words[2]
	return nil
}

func (s *Source) readBranch(ctx context.Context) error {
	head, err := s.Repo.Git().Text(ctx, "rev-parse", "--symbolic-full-name", "HEAD", "--")
	if _, refused := errors.AsType[*git.Error](err); err != nil && !refused {
		return err
	}
	head, _, _ = strings.Cut(head, "\n")
	s.Branch = "airlock"
	if branch, ok := strings.CutPrefix(head, "refs/heads/"); ok {
		s.Branch = branch
	}
	return nil
}

func (s *Source) readConfig(ctx context.Context) error {
	lines, err := s.Repo.Git().Fields(ctx, nil, "config", "--list", "-z")
	if err != nil {
		return err
	}
	userDir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), s.expand("~/.config")), "git")
	excludes, attributes := filepath.Join(userDir, "ignore"), filepath.Join(userDir, "attributes")
	for _, line := range lines {
		key, value, hasValue := strings.Cut(line, "\n")
		driver, isFilter := strings.CutPrefix(key, "filter.")
		switch {
		case key == "core.excludesfile":
			excludes = s.expand(value)
		case key == "core.attributesfile":
			attributes = s.expand(value)
		case key == "core.autocrlf":
			s.AutoCRLF = autoCRLF(value, hasValue)
		case key == "core.eol":
			s.CRLF = strings.EqualFold(value, "crlf")
		case key == "extensions.partialclone", strings.HasSuffix(key, ".promisor"):
			s.Partial = true
		case isFilter:
			s.Filters = append(s.Filters, strings.TrimSuffix(driver, filepath.Ext(driver)))
		}
	}
	info := filepath.Join(s.Repo.CommonDir, "info")
	if s.Excludes, err = joinFiles(excludes, filepath.Join(info, "exclude")); err != nil {
		return err
	}
	if s.UserAttributes, err = joinFiles(systemAttributes(), attributes); err != nil {
		return err
	}
	s.InfoAttributes, err = joinFiles(filepath.Join(info, "attributes"))
	return err
}

// systemAttributes is where a distribution's git has the attributes that rank lowest.
func systemAttributes() string {
	if isOn(os.Getenv("GIT_ATTR_NOSYSTEM")) {
		return os.DevNull
	}
	return "/etc/gitattributes"
}

func isOn(value string) bool {
	return !slices.Contains([]string{"", "false", "no", "off", "0"}, strings.ToLower(value))
}

func autoCRLF(value string, hasValue bool) string {
	switch value = strings.ToLower(value); {
	case value == "input":
		return value
	case hasValue && !isOn(value):
		return ""
	}
	return "true"
}

func (s *Source) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(cmp.Or(os.Getenv("HOME"), os.DevNull), rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Repo.Top, path)
}

// joinFiles joins the lines of those files that git too could read.
func joinFiles(paths ...string) ([]byte, error) {
	var joined []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil && !absent(err) && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if content = bytes.TrimPrefix(content, []byte("\ufeff")); len(content) > 0 {
			joined = append(append(joined, bytes.TrimSuffix(content, []byte("\n"))...), '\n')
		}
	}
	return joined, nil
}

func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}
