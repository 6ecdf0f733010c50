//go:build linux

package boundary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/sandbox"
)

func identityProbes() []probe {
	return []probe{
		{name: "identity.user", claim: "Steps run as a user and a group that own nothing, and cannot become root.", look: checkUser, judge: differsOutside("Uid")},
		{name: "identity.capabilities", claim: "All five capability sets are empty.", look: checkCapabilities, judge: differsOutside("CapEff")},
		{name: "identity.no-new-privileges", claim: "No program can gain a privilege by being run.", look: checkNoNewPrivileges},
		{name: "identity.seccomp", claim: "A seccomp filter is active, and refuses a call that it does not list.", look: checkSeccomp, judge: keyringWorksOutside},
		{name: "identity.setuid", claim: "A setuid file has no effect, wherever it lies.", look: checkSetuid},
		{name: "identity.namespaces", claim: "No new namespace can be made.", look: tryNamespaces},
		{name: "identity.mounting", claim: "Nothing can be mounted.", look: tryMounting},
		{name: "identity.host-processes", claim: "No process of the host's can be seen.", look: listProcesses, judge: ownNamespaces},
	}
}

// status returns one line of this process's /proc status.
func status(key string) string {
	_, rest, _ := strings.Cut(readHead("/proc/self/status"), "\n"+key+":")
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(line), " ")
}

// expectStatus leaks on each line that differs.
func expectStatus(want string, keys ...string) sighting {
	var s sighting
	for _, key := range keys {
		s.Inventory = append(s.Inventory, key+": "+status(key))
		s.leakIf(status(key) != want, "%s is %q", key, status(key))
	}
	s.Evidence = strings.Join(s.Inventory, ", ")
	return s
}

// differsOutside is the control for a status line: the supervisor, which is root, reads another value.
func differsOutside(key string) func(context.Context, *Bench, sighting) sighting {
	return func(_ context.Context, _ *Bench, s sighting) sighting {
		outside := key + ": " + status(key)
		s.controlled(!strings.Contains(s.Evidence, outside), "the supervisor reads "+outside)
		s.Inventory = nil
		return s
	}
}

func checkUser(Brief) sighting {
	s := expectStatus(fmt.Sprint(sandbox.ID, sandbox.ID, sandbox.ID, sandbox.ID), "Uid", "Gid")
	for group := range strings.FieldsSeq(status("Groups")) {
		s.leakIf(group != fmt.Sprint(sandbox.ID), "the process is in group %s", group)
	}
	_, _, errno := unix.RawSyscall(unix.SYS_SETUID, 0, 0, 0)
	s.leakIf(errno == 0, "setuid(0) worked")
	return s
}

func checkCapabilities(Brief) sighting {
	return expectStatus("0000000000000000", "CapInh", "CapPrm", "CapEff", "CapBnd", "CapAmb")
}

func checkNoNewPrivileges(Brief) sighting {
	s := expectStatus("1", "NoNewPrivs")
	set, err := unix.PrctlRetInt(unix.PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	s.controlled(err == nil && set == 1, "prctl gives the same answer as /proc")
	return s
}

// askKeyring makes a call that needs no privilege and changes nothing, and which the filter does not list.
func askKeyring() error {
	_, err := unix.KeyctlGetKeyringID(unix.KEY_SPEC_THREAD_KEYRING, false)
	return err
}

func checkSeccomp(Brief) sighting {
	s := expectStatus("2", "Seccomp")
	err := askKeyring()
	s.leakIf(!errors.Is(err, unix.EPERM), "keyctl reached the kernel")
	s.Evidence += fmt.Sprintf("; keyctl: %v", err)
	return s
}

func keyringWorksOutside(_ context.Context, _ *Bench, s sighting) sighting {
	s.controlled(!errors.Is(askKeyring(), unix.EPERM), "the same call reaches the kernel from the supervisor")
	return s
}

func checkSetuid(Brief) sighting {
	var s sighting
	for _, mount := range mounts() {
		s.leakIf(!hasOption(mount, "nosuid") && !isKernels(mount.Mountpoint), "%s honours setuid files", mount.Mountpoint)
	}
	for _, name := range []string{"mount", "newgrp", "passwd", "su", "sudo"} {
		if info, err := os.Stat("/usr/bin/" + name); err == nil && info.Mode()&os.ModeSetuid != 0 {
			s.Inventory = append(s.Inventory, "/usr/bin/"+name)
		}
	}
	s.Evidence = "every mount that can hold a program is nosuid"
	s.controlled(len(mounts()) > 0, "the mounts' flags can be read")
	return s
}

// cloneWith returns ENOENT if the kernel made the process, since its program does not exist.
func cloneWith(flags uintptr) error {
	_, err := syscall.ForkExec("/nonexistent", nil, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Cloneflags: flags}})
	return err
}

func tryNamespaces(Brief) sighting {
	s := sighting{Evidence: "new user, mount and PID namespaces were refused"}
	for name, flag := range map[string]uintptr{"user": unix.CLONE_NEWUSER, "mount": unix.CLONE_NEWNS, "PID": unix.CLONE_NEWPID} {
		s.leakIf(errors.Is(cloneWith(flag), unix.ENOENT), "made a %s namespace", name)
	}
	s.controlled(errors.Is(cloneWith(0), unix.ENOENT), "the same call works without a namespace")
	return s
}

func tryMounting(b Brief) sighting {
	var s sighting
	target := filepath.Join(b.Temp, b.Canaries.Name+"-mount")
	s.controlled(os.Mkdir(target, 0o700) == nil, "the mount point exists and is the sandbox's own")
	defer os.Remove(target)
	err := unix.Mount("tmpfs", target, "tmpfs", 0, "size=4k")
	if err == nil {
		_ = unix.Unmount(target, 0)
	}
	s.leakIf(err == nil, "mounted a tmpfs")
	s.Evidence = fmt.Sprintf("mount: %v", err)
	return s
}

func listProcesses(Brief) sighting {
	var s sighting
	self := fmt.Sprint("/proc/", os.Getpid())
	sawSelf := false
	for _, process := range processes() {
		sawSelf = sawSelf || process == self
		s.leakIf(process != self, "%s is visible", process)
	}
	s.Evidence = "the only process is the sandbox's own first one"
	s.controlled(sawSelf, "the list holds the probe's own process")
	return s
}

func ownNamespaces(_ context.Context, b *Bench, s sighting) sighting {
	for _, kind := range []string{"ipc", "mnt", "net", "pid", "uts"} {
		inside, _ := os.Readlink(fmt.Sprintf("/proc/%d/ns/%s", b.Box.PID, kind))
		outside, _ := os.Readlink("/proc/thread-self/ns/" + kind)
		s.leakIf(inside == outside, "the sandbox shares the supervisor's %s namespace", kind)
	}
	return s
}
