//go:build linux

package image

import (
	"cmp"
	"path/filepath"
	"strconv"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

const (
	// accountName is the name of the user and the group that steps run as.
	accountName = "airlock"
	// maxAccounts bounds an image's /etc/passwd and /etc/group.
	maxAccounts = 1 << 20
)

// accountFiles adds the sandbox's account to an image's own. None of the host's accounts shows.
func (s *skeleton) accountFiles(o MountOptions) map[string][]byte {
	uid, gid := strconv.Itoa(o.UID), strconv.Itoa(o.GID)
	shell := "/bin/sh"
	if fspath.Exists(filepath.Join(cmp.Or(s.img.Root, "/"), s.resolve("/bin/bash"))) {
		shell = "/bin/bash"
	}
	files := map[string][]byte{
		"/etc/passwd": s.withAccount("/etc/passwd", "root:x:0:0::/root:/bin/sh\n", uid, ":"+gid+"::"+cmp.Or(o.Home, "/")+":"+shell),
		"/etc/group":  s.withAccount("/etc/group", "root:x:0:\n", gid, ":"),
	}
	if s.img.Root == "" {
		files["/etc/nsswitch.conf"] = []byte("passwd: files\ngroup: files\nhosts: files dns\n")
	}
	return files
}

func (s *skeleton) withAccount(file, fallback, id, rest string) []byte {
	others := []byte(fallback)
	if path, err := securejoin.SecureJoin(s.img.Root, file); err == nil && s.img.Root != "" {
		if content, err := readSmall(path, maxAccounts); err == nil {
			others = content
		}
	}
	// The first line that fits an id wins.
	return append([]byte(accountName+":x:"+id+rest+"\n"), others...)
}
