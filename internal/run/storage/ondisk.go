//go:build linux

package storage

// The structures of ext4, little-endian, as the kernel's
// Documentation/filesystems/ext4 gives them. Blank fields stay zero.

const (
	blockSize      = 4096
	bitsPerBlock   = 8 * blockSize
	inodeSize      = 256
	inodesPerBlock = blockSize / inodeSize
	descriptorSize = 32
	superOffset    = 1024

	rootInode = 2
	// lostInode is lost+found, the first inode that is not reserved.
	lostInode = 11

	compatXattr        = 0x8
	compatDirIndex     = 0x20
	compatSparseSuper2 = 0x200
	incompatFileType   = 0x2
	incompatExtents    = 0x40
	incompatFlexGroups = 0x200
	roSparseSuper      = 0x1
	roLargeFile        = 0x2
	roHugeFile         = 0x8
	roGroupChecksum    = 0x10
	roDirLinks         = 0x20
	roExtraInodeSize   = 0x40

	groupInodesUnused = 0x1
	groupBlocksUnused = 0x2
	groupTableZeroed  = 0x4
)

type superblock struct {
	Inodes, Blocks, _, FreeBlocks, FreeInodes        uint32
	_, LogBlockSize, LogClusterSize                  uint32
	BlocksPerGroup, ClustersPerGroup, InodesPerGroup uint32
	_                                                [10]byte
	MaxMounts, Magic, State, OnError                 uint16
	_                                                [14]byte
	Revision, _, FirstInode                          uint32
	InodeSize, _                                     uint16
	Compat, Incompat, ReadOnlyCompat                 uint32
	UUID                                             [16]byte
	_                                                [116]byte
	HashSeed                                         [16]byte
	HashVersion                                      uint8
	_                                                [95]byte
	MinExtraInodeSize, WantExtraInodeSize            uint16
	Flags                                            uint32
	_                                                [16]byte
	LogGroupsPerFlex                                 uint8
}

type descriptor struct {
	BlockBitmap, InodeBitmap, InodeTable   uint32
	FreeBlocks, FreeInodes, Folders, Flags uint16
	_                                      [8]byte
	UnusedInodes, Checksum                 uint16
}

type inode struct {
	Mode, _    uint16
	Size       uint32
	_          [18]byte
	Links      uint16
	Sectors    uint32
	_          [8]byte
	FirstBlock uint32
}

type folderEntry struct {
	Inode      uint32
	Length     uint16
	NameLength uint8
	Type       uint8
	Name       [12]byte
}

// crc16 is the checksum of group descriptors: polynomial 0x8005, reflected.
func crc16(data []byte) uint16 {
	sum := uint16(0xffff)
	for _, b := range data {
		sum ^= uint16(b)
		for range 8 {
			sum = sum>>1 ^ 0xa001*(sum&1)
		}
	}
	return sum
}
