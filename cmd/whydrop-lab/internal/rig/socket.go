//go:build linux

package rig

import (
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

func domainOf(addr netip.Addr) int {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func sockaddr(a netip.AddrPort) unix.Sockaddr {
	if a.Addr().Is4() {
		return &unix.SockaddrInet4{Addr: a.Addr().As4(), Port: int(a.Port())}
	}
	return &unix.SockaddrInet6{Addr: a.Addr().As16(), Port: int(a.Port())}
}

// addrPort is the inverse of sockaddr. It gives an IPv4 peer of a dual-stack socket as IPv4.
func addrPort(sa unix.Sockaddr) netip.AddrPort {
	switch sa := sa.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(sa.Addr), uint16(sa.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(sa.Addr).Unmap(), uint16(sa.Port))
	}
	return netip.AddrPort{}
}

// An option is a socket option and its value.
type option struct{ level, name, value int }

var reuseAddress = option{unix.SOL_SOCKET, unix.SO_REUSEADDR, 1}

// ipOption returns the form of an option that suits a socket's domain.
func ipOption(domain, name4, name6, value int) option {
	if domain == unix.AF_INET {
		return option{unix.SOL_IP, name4, value}
	}
	return option{unix.SOL_IPV6, name6, value}
}

// prepare sets a socket's options and binds it, or else closes it.
func prepare(fd int, local netip.AddrPort, options ...option) (err error) {
	defer func() {
		if err != nil {
			closeSocket(fd)
		}
	}()
	for _, o := range options {
		if err := unix.SetsockoptInt(fd, o.level, o.name, o.value); err != nil {
			return err
		}
	}
	if !local.IsValid() {
		return nil
	}
	return unix.Bind(fd, sockaddr(local))
}

// closeSocket sends nothing, since in repair mode TCP ends without a FIN or a reset. Other sockets refuse the option.
// It disconnects first: a process that is being forked holds a copy of the socket, which would keep its ports taken.
func closeSocket(fd int) {
	_ = unix.SetsockoptInt(fd, unix.SOL_TCP, unix.TCP_REPAIR, 1)
	nowhere := unix.RawSockaddr{Family: unix.AF_UNSPEC}
	_, _, _ = unix.Syscall(unix.SYS_CONNECT, uintptr(fd), uintptr(unsafe.Pointer(&nowhere)), unsafe.Sizeof(nowhere))
	_ = unix.Close(fd)
}
