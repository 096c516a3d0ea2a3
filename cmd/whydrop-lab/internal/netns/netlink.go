//go:build linux

package netns

import (
	"encoding/binary"
	"errors"
	"syscall"

	"golang.org/x/sys/unix"
)

// A Netlink is a netlink socket in a namespace. It spares a process for what is done between any two flows.
type Netlink struct {
	fd     int
	buffer []byte
}

// Netlink opens a socket of a netlink protocol, joined to a multicast group unless that is zero.
func (ns *Namespace) Netlink(protocol, group int) (*Netlink, error) {
	fd, err := ns.Socket(unix.AF_NETLINK, unix.SOCK_RAW, protocol)
	if err != nil {
		return nil, err
	}
	n := &Netlink{fd: fd, buffer: make([]byte, 32<<10)}
	if group != 0 {
		err = errors.Join(
			unix.Bind(fd, &unix.SockaddrNetlink{Family: unix.AF_NETLINK, Groups: 1 << (group - 1)}),
			unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, 32<<20))
	}
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Close closes the socket.
func (n *Netlink) Close() { _ = unix.Close(n.fd) }

// Request sends a message, with unix.NLM_F_DUMP or unix.NLM_F_ACK as its flag, and returns the bodies of the answers.
func (n *Netlink) Request(kind, flag uint16, body []byte) ([][]byte, error) {
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | flag}
	request, err := binary.Append(nil, binary.NativeEndian, header)
	if err != nil {
		return nil, err
	}
	if _, err := unix.Write(n.fd, append(request, body...)); err != nil {
		return nil, err
	}
	var bodies [][]byte
	for {
		messages, err := n.receive(0)
		if err != nil {
			return nil, err
		}
		for _, m := range messages {
			if m.Header.Type != unix.NLMSG_DONE && m.Header.Type != unix.NLMSG_ERROR {
				bodies = append(bodies, m.Data)
			} else if code := int32(binary.NativeEndian.Uint32(m.Data)); code < 0 {
				return nil, unix.Errno(-code)
			} else {
				return bodies, nil
			}
		}
	}
}

// Drain returns the bodies of the multicast messages that have arrived.
func (n *Netlink) Drain() ([][]byte, error) {
	var bodies [][]byte
	for {
		messages, err := n.receive(unix.MSG_DONTWAIT)
		if errors.Is(err, unix.EAGAIN) {
			return bodies, nil
		} else if err != nil {
			return nil, err
		}
		for _, m := range messages {
			bodies = append(bodies, m.Data)
		}
	}
}

func (n *Netlink) receive(flags int) ([]syscall.NetlinkMessage, error) {
	size, _, err := unix.Recvfrom(n.fd, n.buffer, flags)
	if err != nil {
		return nil, err
	}
	return syscall.ParseNetlinkMessage(append([]byte(nil), n.buffer[:size]...))
}

// Attributes splits a run of netlink attributes by their types.
func Attributes(data []byte) map[uint16][]byte {
	attributes := map[uint16][]byte{}
	for len(data) >= unix.SizeofNlAttr {
		size := int(binary.NativeEndian.Uint16(data))
		if size < unix.SizeofNlAttr || size > len(data) {
			break
		}
		attributes[binary.NativeEndian.Uint16(data[2:])&^(unix.NLA_F_NESTED|unix.NLA_F_NET_BYTEORDER)] = data[unix.SizeofNlAttr:size]
		data = data[min((size+3)&^3, len(data)):]
	}
	return attributes
}
