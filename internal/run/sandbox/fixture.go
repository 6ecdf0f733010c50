//go:build linux

package sandbox

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Fixture is a bounded load for testing a limit. It needs no program in the
// image, and exits with 0 if it got all that it asked for, or with the errno.
type Fixture struct {
	Load   Load  `json:"load"`
	Amount int64 `json:"amount"`
}

// Load is what a fixture asks for.
type Load int

// The loads, with the unit of their amount.
const (
	Allocate Load = iota + 1 // bytes of memory
	Fork                     // processes
	Spin                     // nanoseconds of CPU time
	Sleep                    // nanoseconds
	Print                    // bytes of output
)

// errand is all that a fixture's process may touch. That process is a bare
// fork, because starting the binary again would cost more than all the probes.
// It has no Go runtime, so it makes only raw system calls and never grows its stack.
type errand struct {
	Fixture
	gate               [2]int
	output             uintptr
	binary, binarySize uintptr
	signals            uint64
	time               unix.Timespec
	buffer             [32 << 10]byte
}

func (f Fixture) start(family *family, output *os.File) (int, <-chan int, error) {
	binary, err := os.Open(InitPath)
	if err != nil {
		return 0, nil, err
	}
	defer binary.Close()
	info, err := binary.Stat()
	if err != nil {
		return 0, nil, err
	}
	e := &errand{Fixture: f, output: output.Fd(), binary: binary.Fd(), binarySize: uintptr(info.Size()), signals: ^uint64(0), time: unix.NsecToTimespec(f.Amount)}
	if err := unix.Pipe2(e.gate[:], unix.O_CLOEXEC); err != nil {
		return 0, nil, err
	}
	// The fixture begins when the gate closes, after this process has its own OOM score back.
	defer unix.Close(e.gate[0])
	defer unix.Close(e.gate[1])
	return family.start(func() (int, error) {
		pid, errno := e.fork()
		if errno != 0 {
			return 0, errno
		}
		return int(pid), nil
	})
}

//go:nosplit
//go:norace
func (e *errand) fork() (uintptr, syscall.Errno) {
	pid, _, errno := syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0)
	if pid != 0 {
		return pid, errno
	}
	_, _, _ = syscall.RawSyscall6(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, uintptr(unsafe.Pointer(&e.signals)), 0, unsafe.Sizeof(e.signals), 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_SETSID, 0, 0, 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, uintptr(e.gate[1]), 0, 0, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_READ, uintptr(e.gate[0]), uintptr(unsafe.Pointer(&e.buffer)), 1, 0, 0, 0)
	_, _, errno = syscall.RawSyscall6(unix.SYS_EXIT_GROUP, uintptr(e.work()), 0, 0, 0, 0, 0)
	return 0, errno
}

//go:nosplit
//go:norace
func (e *errand) work() (errno syscall.Errno) {
	var result uintptr
	switch e.Load {
	case Allocate:
		// Under a tiny limit the OOM score counts for little, and the kernel kills whoever maps
		// most. So the fixture maps all of the binary, of which the first process maps a part.
		_, _, errno = syscall.RawSyscall6(unix.SYS_MMAP, 0, e.binarySize, unix.PROT_READ, unix.MAP_SHARED|unix.MAP_POPULATE, e.binary, 0)
		const flags = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_POPULATE
		// In pieces, since the kernel turns down one mapping that is larger than the machine.
		for done := int64(0); done < e.Amount && errno == 0; done += 1 << 20 {
			_, _, errno = syscall.RawSyscall6(unix.SYS_MMAP, 0, 1<<20, unix.PROT_READ|unix.PROT_WRITE, flags, ^uintptr(0), 0)
		}
	case Fork:
		// A child that has ended counts until it is reaped, which this process never does.
		for done := int64(0); done < e.Amount && errno == 0; done++ {
			if result, _, errno = syscall.RawSyscall6(unix.SYS_CLONE, uintptr(unix.SIGCHLD), 0, 0, 0, 0, 0); result == 0 {
				break
			}
		}
	case Spin:
		for used := int64(0); used < e.Amount && errno == 0; used = e.time.Sec*1e9 + e.time.Nsec {
			_, _, errno = syscall.RawSyscall6(unix.SYS_CLOCK_GETTIME, unix.CLOCK_THREAD_CPUTIME_ID, uintptr(unsafe.Pointer(&e.time)), 0, 0, 0, 0)
		}
	case Sleep:
		_, _, errno = syscall.RawSyscall6(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&e.time)), 0, 0, 0, 0, 0)
	case Print:
		for left := e.Amount; left > 0 && errno == 0; left -= int64(result) {
			result, _, errno = syscall.RawSyscall6(unix.SYS_WRITE, e.output, uintptr(unsafe.Pointer(&e.buffer)), uintptr(min(left, int64(len(e.buffer)))), 0, 0, 0)
		}
	}
	return errno
}
