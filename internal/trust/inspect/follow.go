package inspect

import "strings"

// node is a link, or a folder on the way to one. Any other name is taken for a folder with no link in it.
type node struct {
	parent   *node
	children map[string]*node
	// target is empty for a folder.
	target string
	// end is where the link leads, once it has been followed.
	end *place
}

// place is where a path leads: that many plain folders below a node. In a loop it has no node.
type place struct {
	at      *node
	below   int
	outside bool
}

// reach returns the node at a path, and makes those that are missing.
func (n *node) reach(path string) *node {
	for name := range strings.SplitSeq(path, "/") {
		if n.children == nil {
			n.children = map[string]*node{}
		}
		if n.children[name] == nil {
			n.children[name] = &node{parent: n}
		}
		n = n.children[name]
	}
	return n
}

// walk follows a path from a folder through any number of links: the kernel stops at 40, but many programs do not.
func (n *node) walk(path string) place {
	if isAbsolute(path) {
		return place{outside: true}
	}
	p := place{at: n}
	for name := range strings.SplitSeq(path, "/") {
		if p = p.step(name); p.at == nil {
			break
		}
	}
	return p
}

func (p place) step(name string) place {
	switch child := p.at.children[name]; {
	case name == "" || name == ".":
		return p
	case name == ".." && p.below > 0:
		return place{at: p.at, below: p.below - 1}
	case name == "..":
		return place{at: p.at.parent, outside: p.at.parent == nil}
	case readsAsGit(name):
		return place{outside: true}
	case p.below > 0 || child == nil:
		return place{at: p.at, below: p.below + 1}
	case child.target == "":
		return place{at: child}
	default:
		return child.follow()
	}
}

// follow walks each link once, so that time grows only with the length of all targets.
func (n *node) follow() place {
	if n.end == nil {
		n.end = &place{}
		*n.end = n.parent.walk(n.target)
	}
	return *n.end
}

func isAbsolute(target string) bool {
	return strings.HasPrefix(target, "/") || len(target) > 2 && target[1:3] == ":/"
}
