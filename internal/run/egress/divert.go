//go:build linux

package egress

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"slices"

	"github.com/google/nftables"
	"github.com/google/nftables/expr"
	"golang.org/x/sys/unix"
)

// diversion sends packets for a range, and a port unless that is 0, to the gateway.
// Listening on the real ports instead would keep the task's own servers off them.
type diversion struct {
	protocol byte
	to       netip.Prefix
	port     uint16
}

// divert installs the rules in the calling thread's namespace. Closing the connection
// soon afterwards blocks for an RCU grace period, so the caller keeps it.
func divert(diversions []diversion) (*nftables.Conn, error) {
	conn, err := nftables.New(nftables.AsLasting())
	if err != nil {
		return nil, err
	}
	chain := divertChain()
	conn.AddTable(chain.Table)
	conn.AddChain(chain)
	for _, d := range diversions {
		conn.AddRule(&nftables.Rule{Table: chain.Table, Chain: chain, Exprs: slices.Concat(d.match(), sendTo(Gateway()))})
	}
	if err := conn.Flush(); err != nil {
		return nil, errors.Join(err, conn.CloseLasting())
	}
	return conn, nil
}

func divertChain() *nftables.Chain {
	return &nftables.Chain{
		Name: "divert", Table: &nftables.Table{Family: nftables.TableFamilyIPv4, Name: "airlock"},
		Type: nftables.ChainTypeNAT, Hooknum: nftables.ChainHookOutput, Priority: nftables.ChainPriorityNATDest,
	}
}

// Offsets in the IP header, and in that of TCP or UDP.
const destinationAddress, destinationPort = 16, 2

// match needs a range that is a whole number of bytes.
func (d diversion) match() []expr.Any {
	prefix := d.to.Addr().AsSlice()[:d.to.Bits()/8]
	match := []expr.Any{
		&expr.Meta{Key: expr.MetaKeyL4PROTO, Register: 1},
		&expr.Cmp{Register: 1, Data: []byte{d.protocol}},
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseNetworkHeader, Offset: destinationAddress, Len: uint32(len(prefix))},
		&expr.Cmp{Register: 1, Data: prefix},
	}
	if d.port == 0 {
		return match
	}
	return append(match,
		&expr.Payload{DestRegister: 1, Base: expr.PayloadBaseTransportHeader, Offset: destinationPort, Len: 2},
		&expr.Cmp{Register: 1, Data: binary.BigEndian.AppendUint16(nil, d.port)})
}

func sendTo(target netip.AddrPort) []expr.Any {
	return []expr.Any{
		&expr.Immediate{Register: 1, Data: target.Addr().AsSlice()},
		&expr.Immediate{Register: 2, Data: binary.BigEndian.AppendUint16(nil, target.Port())},
		&expr.NAT{Type: expr.NATTypeDestNAT, Family: unix.NFPROTO_IPV4, RegAddrMin: 1, RegProtoMin: 2},
	}
}

// intended returns where a diverted connection was going.
func intended(conn *net.TCPConn) (netip.AddrPort, error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return netip.AddrPort{}, err
	}
	// The answer is a sockaddr_in; this getter merely has a buffer of the right size.
	var answer *unix.IPv6Mreq
	var optionErr error
	err = raw.Control(func(fd uintptr) {
		answer, optionErr = unix.GetsockoptIPv6Mreq(int(fd), unix.SOL_IP, unix.SO_ORIGINAL_DST)
	})
	if err = errors.Join(err, optionErr); err != nil {
		return netip.AddrPort{}, err
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(answer.Multiaddr[4:8])), binary.BigEndian.Uint16(answer.Multiaddr[2:4])), nil
}
