package parcel

import (
	"bytes"
	"encoding/json"
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"
)

// maxEntries is the size of the largest matrix that GitHub runs.
const maxEntries = 256

func (p *Parcel) decode() error {
	if err := decodeMember(p, manifestName, &p.Manifest); err != nil {
		return err
	}
	if p.Manifest.Version != Version {
		return malformed(BadVersion, "its format is version %d, and this Airlock reads version %d", p.Manifest.Version, Version)
	}
	if err := decodeMember(p, recordName, &p.Record); err != nil {
		return err
	}
	if p.Record.Version != Version {
		return malformed(BadVersion, "its record is version %d, and this Airlock reads version %d", p.Record.Version, Version)
	}
	if _, ok := p.Member(largeName); !ok {
		return nil
	}
	return decodeMember(p, largeName, &p.Large)
}

func decodeMember[T any](p *Parcel, name string, into *T) error {
	member, ok := p.Member(name)
	if !ok {
		return malformed(BadContent, "it has no %s", name)
	}
	content := bytes.NewBuffer(make([]byte, 0, member.Size))
	if err := member.Copy(content); err != nil {
		return err
	}
	if err := checkJSON(name, content.Bytes()); err != nil {
		return err
	}
	if err := json.Unmarshal(content.Bytes(), into); err != nil {
		return malformed(BadJSON, "%s: %.200s", name, err)
	}
	return nil
}

// checkJSON applies the caps before any value is built.
func checkJSON(name string, content []byte) error {
	if len(content) > MaxJSONSize {
		return malformed(OverCap, "%s is larger than %d bytes", name, MaxJSONSize)
	}
	if values, depth := measureJSON(content); depth > MaxJSONDepth || values > MaxJSONValues {
		return malformed(OverCap, "%s is nested more than %d deep or has more than %d values", name, MaxJSONDepth, MaxJSONValues)
	}
	return nil
}

// measureJSON counts the names, values and brackets of valid JSON, and its deepest nesting.
// The decoder's own tokens would take longer than the decoding, which refuses what is not valid.
func measureJSON(content []byte) (values, deepest int) {
	depth, inWord := 0, false
	for i := 0; i < len(content); i++ {
		wasInWord := inWord
		inWord = false
		switch content[i] {
		case ' ', '\t', '\r', '\n', ',', ':':
			continue
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			depth--
		case '"':
			for i++; i < len(content) && content[i] != '"'; i++ {
				if content[i] == '\\' {
					i++
				}
			}
		default:
			inWord = true
		}
		if !inWord || !wasInWord {
			values++
		}
	}
	return values, deepest
}

// checkClaims refuses a parcel that contradicts itself, or whose ids could be taken for options.
func (p *Parcel) checkClaims() error {
	m := p.Manifest
	_, hasPatch := p.Member(PatchName)
	hasChanges := hasPatch || len(p.Large) > 0
	labels := slices.Concat(m.Entries, []string{m.Task.Name, m.Task.Digest, string(m.Result), m.Origin.Repository,
		m.Origin.RepositoryID, m.Origin.Target, m.Origin.Run, m.Origin.Requester, m.Origin.PolicyDigest})
	switch {
	case !IsObjectID(m.Origin.Base) || m.Tree != "" && (!IsObjectID(m.Tree) || len(m.Tree) != len(m.Origin.Base)):
		return malformed(BadContent, "its base or its tree is not a git object id")
	case strings.Contains(m.Origin.Target, ".."):
		return malformed(BadContent, "its target is not a branch's name")
	case len(m.Entries) > maxEntries:
		return malformed(OverCap, "its run has more than %d entries", maxEntries)
	case slices.ContainsFunc(labels, isUnfitLabel):
		return malformed(BadContent, "a name in its manifest has a control character or more than %d bytes", MaxNameBytes)
	case !slices.Contains(m.Entries, m.Entry):
		return malformed(BadContent, "its entry is not one of its run's entries")
	case m.Result != p.Record.Result || m.Entry != p.Record.Entry:
		return malformed(BadContent, "its manifest and its record disagree on the entry or the result")
	case hasChanges && m.Tree == "":
		return malformed(BadContent, "it has a patch and names no tree")
	case m.Result == Changed && !hasChanges, m.Result != Changed && m.Result.Good() && hasChanges:
		return malformed(BadContent, "its result, %s, does not fit its patch", m.Result)
	}
	return errors.Join(p.checkLarge(), p.checkFolders())
}

func isUnfitLabel(label string) bool {
	return len(label) > MaxNameBytes || strings.ContainsFunc(label, unicode.IsControl)
}

func (p *Parcel) checkLarge() error {
	used := map[string]bool{}
	for _, large := range p.Large {
		if len(large.Path) == 0 || bytes.IndexByte(large.Path, 0) >= 0 {
			return malformed(BadContent, "%s has a path that git cannot hold", largeName)
		}
		if large.Mode == "" && large.Object == "" {
			continue
		}
		_, present := p.Member(BlobsDir + large.Object)
		if isFile := slices.Contains([]string{"100644", "100755", "120000"}, large.Mode); isFile && present {
			used[large.Object] = true
		} else if large.Mode != "160000" || !IsObjectID(large.Object) {
			return malformed(BadContent, "%s gives %.200q no valid mode and content", largeName, large.Path)
		}
	}
	if len(used) != len(p.Under(BlobsDir)) {
		return malformed(BadContent, "it has a blob that no change uses")
	}
	return nil
}

func (p *Parcel) checkFolders() error {
	for _, member := range p.members {
		for dir := path.Dir(member.Name); dir != "."; dir = path.Dir(dir) {
			if _, isFile := p.byName[dir]; isFile {
				return malformed(Duplicate, "%q is both a file and a folder", dir)
			}
		}
	}
	return nil
}
