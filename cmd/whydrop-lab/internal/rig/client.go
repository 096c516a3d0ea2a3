//go:build linux

package rig

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os/user"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/whydrop/whydrop/sim"
)

// fewBytes is the size of a flow that gives none.
const fewBytes = 8

// A client is a flow, with its names looked up.
type client struct {
	host     *host
	proto    string
	from, to netip.AddrPort
	size     int
	ttl      int
	uid, gid int
}

func (n *network) client(flow sim.Flow) (c client, err error) {
	c = client{proto: cmp.Or(flow.Proto, "tcp"), size: cmp.Or(flow.Size, fewBytes), ttl: flow.TTL, host: n.host(flow.From)}
	if c.proto == "icmp" {
		addr, _ := netip.ParseAddr(flow.To)
		c.to = netip.AddrPortFrom(addr, 0)
	} else {
		c.to, _ = netip.ParseAddrPort(flow.To)
	}
	if !c.to.IsValid() {
		return c, errors.New("the lab sends to ADDR:PORT, or to ADDR for icmp")
	}
	source := netip.IPv6Unspecified()
	if c.to.Addr().Is4() {
		source = netip.IPv4Unspecified()
	}
	if c.host == nil {
		if source, err = netip.ParseAddr(flow.From); err != nil {
			return c, fmt.Errorf("there is no host %s", flow.From)
		}
		if c.host, err = n.owner(source); err != nil {
			return c, err
		}
	}
	if !source.IsUnspecified() || flow.SourcePort != 0 {
		c.from = netip.AddrPortFrom(source, uint16(flow.SourcePort))
	}
	c.uid, c.gid, err = credentials(flow.User)
	return c, err
}

// owner finds the host that has an address, a dumped one if there are several.
func (n *network) owner(addr netip.Addr) (*host, error) {
	var found *host
	for _, h := range n.hosts {
		err := h.ns.Do(func() error {
			addrs, err := net.InterfaceAddrs()
			owns := slices.ContainsFunc(addrs, func(a net.Addr) bool { return strings.HasPrefix(a.String(), addr.String()+"/") })
			if owns && (found == nil || found.Undumped && !h.Undumped) {
				found = h
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if found == nil {
		return nil, fmt.Errorf("no host has the address %s", addr)
	}
	return found, nil
}

// credentials reads USER[:GROUP]. The group defaults to the user's number, and the user to root.
func credentials(text string) (uid, gid int, err error) {
	name, group, _ := strings.Cut(cmp.Or(text, "0"), ":")
	if u, err := user.Lookup(name); err == nil {
		name = u.Uid
	}
	if g, err := user.LookupGroup(group); err == nil {
		group = g.Gid
	}
	if uid, err = strconv.Atoi(name); err == nil {
		gid, err = strconv.Atoi(cmp.Or(group, name))
	}
	if err != nil {
		return 0, 0, fmt.Errorf("this machine has no user %q: give a number", text)
	}
	return uid, gid, nil
}

// open makes the client's socket.
func (c client) open() (fd int, err error) {
	domain, kind, proto := domainOf(c.to.Addr()), unix.SOCK_DGRAM, 0
	options := []option{reuseAddress}
	switch {
	case c.proto == "tcp":
		kind = unix.SOCK_STREAM
	case c.raw():
		kind, proto = unix.SOCK_RAW, unix.IPPROTO_ICMPV6
	case c.proto == "icmp":
		proto = unix.IPPROTO_ICMP
	}
	if kind != unix.SOCK_STREAM {
		options = append(options, ipOption(domain, unix.IP_RECVERR, unix.IPV6_RECVERR, 1))
	}
	if c.ttl != 0 {
		options = append(options, ipOption(domain, unix.IP_TTL, unix.IPV6_UNICAST_HOPS, c.ttl))
	}
	err = c.host.ns.Do(func() error {
		// A socket's owner is the file-system user of the thread that made it.
		if err := errors.Join(unix.Setfsgid(c.gid), unix.Setfsuid(c.uid)); err != nil {
			return err
		}
		fd, err = unix.Socket(domain, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, proto)
		return errors.Join(err, unix.Setfsuid(0), unix.Setfsgid(0))
	})
	if err != nil {
		return 0, err
	}
	if err := prepare(fd, c.from, options...); err != nil || !c.raw() {
		return fd, err
	}
	const echoReply = 129
	var others unix.ICMPv6Filter
	for i := range others.Data {
		others.Data[i] = ^uint32(0)
	}
	others.Data[echoReply/32] &^= 1 << (echoReply % 32)
	return fd, unix.SetsockoptICMPv6Filter(fd, unix.SOL_ICMPV6, unix.ICMPV6_FILTER, &others)
}

// raw reports whether the client needs a raw socket. IPv6's ping socket hides that the firewall refused a packet.
func (c client) raw() bool { return c.proto == "icmp" && c.to.Addr().Is6() }

// request is what the client sends. The kernel fills in an echo's checksum.
func (c client) request() []byte {
	const echo, echo6 = 8, 128
	if c.proto != "icmp" {
		return message(question, c.size)
	}
	header := []byte{echo6, 0, 0, 0, 0, 1, 0, 1}
	if c.to.Addr().Is4() {
		header[0] = echo
	}
	return append(header, message(question, c.size)...)
}
