//go:build linux

package workspace

// Work is how much an entry will do in its checkout, and so how much copying is worth its time.
type Work int

// The kinds of work. Long work is an agent, a setup or a person's shell.
const (
	NoWork Work = iota
	ShortWork
	LongWork
)

// bounds limit the files of a tree and their total size.
type bounds struct {
	files int
	bytes int64
}

// smallTree is copied about as fast as it is masked.
func smallTree() bounds { return bounds{500, 8 << 20} }

// copies returns the largest tree that is copied for speed.
func (w Work) copies() bounds {
	if w == LongWork {
		return bounds{5000, 80 << 20}
	}
	return smallTree()
}

func (all entries) within(b bounds) bool { return len(all) <= b.files && all.bytes() <= b.bytes }

func (all entries) bytes() (total int64) {
	for i := range all {
		total += int64(all[i].size)
	}
	return total
}
