//go:build linux

package egress

import (
	"encoding/binary"
	"net/netip"
	"slices"
	"sync"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// maxFencedNames keeps the chain short, since a wildcard lets the sandbox choose any number of names.
const maxFencedNames = 256

// closedPort is where the kernel refuses a connection. IANA leaves port 6 unassigned too.
func closedPort() netip.AddrPort { return netip.AddrPortFrom(Gateway().Addr(), 6) }

// portFence has the kernel refuse and count connections to the unlisted ports of allowed names.
// The gateway can only accept and reset them, which looks like an open port. It still does so
// for whatever the fence lets by, so no protection rests on the fence.
type portFence struct {
	mu       sync.Mutex
	firewall *nftables.Conn
	// attempts holds a counter for each refused address and port. It is nil until a name is fenced.
	attempts *nftables.Set
	tried    map[netip.Addr]bool
	taken    map[netip.AddrPort]uint64
}

func newPortFence(firewall *nftables.Conn) *portFence {
	return &portFence{firewall: firewall, tried: map[netip.Addr]bool{}, taken: map[netip.AddrPort]uint64{}}
}

// allowOnly fences an address, once.
func (f *portFence) allowOnly(address netip.Addr, ports []uint16) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.firewall == nil || f.tried[address] || len(f.tried) >= maxFencedNames {
		return
	}
	f.tried[address] = true
	chain, attempts := divertChain(), f.attempts
	if attempts == nil {
		attempts = &nftables.Set{
			Table: chain.Table, ID: 1, Name: "refused", Dynamic: true, Size: maxDecisions,
			KeyType: nftables.MustConcatSetType(nftables.TypeIPAddr, nftables.TypeInetService),
		}
		if f.firewall.AddSet(attempts, nil) != nil {
			return
		}
	}
	match := diversion{protocol: unix.IPPROTO_TCP, to: netip.PrefixFrom(address, 32)}.match()
	f.firewall.InsertRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: slices.Concat(match, countUnless(ports, attempts), sendTo(closedPort()))})
	if f.firewall.Flush() == nil {
		f.attempts = attempts
	}
}

// countUnless ends a rule for a listed port, and once the set is full.
func countUnless(ports []uint16, attempts *nftables.Set) []expr.Any {
	const addressRegister, portRegister = unix.NFT_REG32_00, unix.NFT_REG32_01
	steps := []expr.Any{
		&expr.Payload{DestRegister: addressRegister, Base: expr.PayloadBaseNetworkHeader, Offset: destinationAddress, Len: 4},
		&expr.Payload{DestRegister: portRegister, Base: expr.PayloadBaseTransportHeader, Offset: destinationPort, Len: 2},
	}
	for _, port := range ports {
		steps = append(steps, &expr.Cmp{Op: expr.CmpOpNeq, Register: portRegister, Data: binary.BigEndian.AppendUint16(nil, port)})
	}
	return append(steps, &expr.Dynset{
		SrcRegKey: addressRegister, SetID: attempts.ID, SetName: attempts.Name, Operation: unix.NFT_DYNSET_OP_ADD, Exprs: []expr.Any{&expr.Counter{}},
	})
}

// take returns the attempts since the last call.
func (f *portFence) take() map[netip.AddrPort]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.firewall == nil || f.attempts == nil {
		return nil
	}
	fresh := map[netip.AddrPort]int{}
	elements, _ := f.firewall.GetSetElements(f.attempts)
	for _, element := range elements {
		to := netip.AddrPortFrom(netip.AddrFrom4([4]byte(element.Key)), binary.BigEndian.Uint16(element.Key[4:]))
		if counter := element.Counter; counter != nil && counter.Packets > f.taken[to] {
			fresh[to], f.taken[to] = int(counter.Packets-f.taken[to]), counter.Packets
		}
	}
	return fresh
}

// close keeps later calls off the firewall's connection: once closed, it would dial the host's.
func (f *portFence) close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.firewall = nil
}

// fence runs before a name's address is given out. A rehearsal is not fenced, so its probes meet the gateway's own check.
func (n *Network) fence(r *regime, name string, address netip.Addr) {
	if r == n.lasting && !r.policy.learns(name) {
		n.ports.allowOnly(address, r.policy.ports(name))
	}
}

func (n *Network) noteRefusedPorts() {
	for to, attempts := range n.ports.take() {
		at, _ := n.book.endpoint(to)
		n.lasting.decisions.unlisted(at, &n.lasting.policy, attempts)
	}
}
