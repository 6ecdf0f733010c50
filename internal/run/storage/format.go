//go:build linux

package storage

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"io"
	"slices"

	"golang.org/x/sys/unix"
)

// layout places an empty ext4 filesystem that needs no journal and no backup
// superblock, since it never outlives its mount. All metadata lies at the
// front, and groups that hold none are marked unused, so formatting writes a
// few blocks and leaves the rest of the file a hole.
type layout struct {
	blocks, groups, blocksPerGroup, inodesPerGroup uint32
	// These are block numbers, in ascending order.
	blockBitmaps, inodeBitmaps, inodeTables, rootFolder, firstFree uint32
	uuid                                                           [16]byte
}

// blocksPerInode suits trees of small files, such as node_modules.
const blocksPerInode = 2

// With no journal, Linux 6 looks at every recently deleted inode of a group
// for each new file. Small groups keep a reinstall of node_modules quick, and
// few groups keep mounting quick.
const (
	smallGroup = 4096
	manyGroups = 1024
)

func newLayout(size int64) layout {
	l := layout{blocks: uint32(size / blockSize), blocksPerGroup: smallGroup}
	for l.blocks/l.blocksPerGroup > manyGroups && l.blocksPerGroup < bitsPerBlock {
		l.blocksPerGroup *= 2
	}
	l.groups = divideUp(l.blocks, l.blocksPerGroup)
	l.inodesPerGroup = divideUp(l.blocks/blocksPerInode/l.groups, inodesPerBlock) * inodesPerBlock
	l.blockBitmaps = 1 + divideUp(l.groups*descriptorSize, blockSize)
	l.inodeBitmaps = l.blockBitmaps + l.groups
	l.inodeTables = l.inodeBitmaps + l.groups
	l.rootFolder = l.inodeTables + l.groups*l.inodesPerGroup/inodesPerBlock
	l.firstFree = l.rootFolder + 2
	_, _ = rand.Read(l.uuid[:])
	return l
}

func divideUp(a, b uint32) uint32 { return (a + b - 1) / b }

// format writes the filesystem to a file that reads as size zero bytes.
func format(file io.WriterAt, size int64) error {
	l, out := newLayout(size), &image{file: file}
	out.put(0, superOffset, encode(l.superblock()))
	var descriptors []byte
	for group := range l.groups {
		d := l.descriptor(group)
		descriptors = append(descriptors, encode(d)...)
		if d.Flags&groupBlocksUnused == 0 {
			out.put(d.BlockBitmap, 0, bitmap(l.usage(group)))
		}
	}
	out.put(1, 0, descriptors)
	out.put(l.inodeBitmaps, 0, bitmap(lostInode, l.inodesPerGroup))
	out.put(l.inodeTables, (rootInode-1)*inodeSize, encode(folderInode(0o755, 3, l.rootFolder)))
	out.put(l.inodeTables, (lostInode-1)*inodeSize, encode(folderInode(0o700, 2, l.rootFolder+1)))
	out.put(l.rootFolder, 0, folderBlock(entry(".", rootInode), entry("..", rootInode), entry("lost+found", lostInode)))
	out.put(l.rootFolder+1, 0, folderBlock(entry(".", lostInode), entry("..", rootInode)))
	return out.err
}

func (l layout) superblock() superblock {
	const magic, clean, remountReadOnly, halfMD4, unsignedHash = 0xef53, 1, 2, 1, 2
	inodes := l.groups * l.inodesPerGroup
	return superblock{
		Inodes: inodes, FreeInodes: inodes - lostInode, Blocks: l.blocks, FreeBlocks: l.blocks - l.firstFree,
		LogBlockSize: 2, LogClusterSize: 2, LogGroupsPerFlex: 4,
		BlocksPerGroup: l.blocksPerGroup, ClustersPerGroup: l.blocksPerGroup, InodesPerGroup: l.inodesPerGroup,
		MaxMounts: 0xffff, Magic: magic, State: clean, OnError: remountReadOnly, Revision: 1,
		FirstInode: lostInode, InodeSize: inodeSize, MinExtraInodeSize: 32, WantExtraInodeSize: 32,
		Compat:         compatXattr | compatDirIndex | compatSparseSuper2,
		Incompat:       incompatFileType | incompatExtents | incompatFlexGroups,
		ReadOnlyCompat: roSparseSuper | roLargeFile | roHugeFile | roGroupChecksum | roDirLinks | roExtraInodeSize,
		UUID:           l.uuid, HashSeed: l.uuid, HashVersion: halfMD4, Flags: unsignedHash,
	}
}

// usage returns how many of a group's blocks hold metadata, and how many it has.
func (l layout) usage(group uint32) (used, total uint32) {
	start := group * l.blocksPerGroup
	total = min(l.blocksPerGroup, l.blocks-start)
	return min(total, max(l.firstFree, start)-start), total
}

func (l layout) descriptor(group uint32) descriptor {
	used, total := l.usage(group)
	d := descriptor{
		BlockBitmap: l.blockBitmaps + group,
		InodeBitmap: l.inodeBitmaps + group,
		InodeTable:  l.inodeTables + group*(l.inodesPerGroup/inodesPerBlock),
		FreeBlocks:  uint16(total - used),
		FreeInodes:  uint16(l.inodesPerGroup),
		Flags:       groupTableZeroed,
	}
	if group == 0 {
		d.FreeInodes -= lostInode
		d.Folders = 2
	} else {
		d.Flags |= groupInodesUnused
	}
	if used == 0 && group != l.groups-1 {
		d.Flags |= groupBlocksUnused
	}
	d.UnusedInodes = d.FreeInodes
	d.Checksum = crc16(slices.Concat(l.uuid[:], encode(group), encode(d)[:descriptorSize-2]))
	return d
}

// bitmap marks the first used of total items as taken, and all past total.
func bitmap(used, total uint32) []byte {
	bits := bytes.Repeat([]byte{0xff}, blockSize)
	for i := used; i < total; i++ {
		bits[i/8] &^= 1 << (i % 8)
	}
	return bits
}

func folderInode(mode, links uint16, block uint32) inode {
	return inode{Mode: unix.S_IFDIR | mode, Size: blockSize, Links: links, Sectors: blockSize / 512, FirstBlock: block}
}

func entry(name string, number uint32) folderEntry {
	const typeFolder, header = 2, 8
	e := folderEntry{Inode: number, Length: header + uint16(len(name)+3)&^3, NameLength: uint8(len(name)), Type: typeFolder}
	copy(e.Name[:], name)
	return e
}

// folderBlock packs the entries and stretches the last to the end of the block.
func folderBlock(entries ...folderEntry) []byte {
	var block []byte
	for _, e := range entries[:len(entries)-1] {
		block = append(block, encode(e)[:e.Length]...)
	}
	last := entries[len(entries)-1]
	last.Length = uint16(blockSize - len(block))
	return append(block, encode(last)...)
}

func encode[T superblock | descriptor | inode | folderEntry | uint32](value T) []byte {
	// Each of these types has a fixed size, so encoding cannot fail.
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

type image struct {
	file io.WriterAt
	err  error
}

func (i *image) put(block uint32, offset int64, data []byte) {
	if i.err == nil {
		_, i.err = i.file.WriteAt(data, int64(block)*blockSize+offset)
	}
}
