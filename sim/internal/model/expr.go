package model

import "strings"

// An Expr gives a value, or several for a concatenation, when a packet is judged.
//
// An expression that the packet does not have (a TCP port of a UDP packet, an IPv4 address of an IPv6 packet, the connection mark
// of an untracked packet, a key that is not in a map) ends the rule as a miss, even under negation. So readers need not add the
// protocol tests that nft adds silently.
type Expr interface{ isExpr() }

// A Field is a property of the packet. Numbers are the kernel's, in host order.
type Field uint8

// Properties that the kernel keeps beside the packet.
const (
	NFProto      Field = iota + 1 // a Family
	MetaProtocol                  // the EtherType inside any VLAN tag
	L4Proto
	Length // of the IP packet
	Mark
	InName // as NameValue, and empty at a hook without one; also `iif "name"`
	OutName
	InIndex
	OutIndex
	InType // ARPHRD_*
	OutType
	InKind // as NameValue
	OutKind
	InGroup
	OutGroup
	InBridge // ibrname, as NameValue
	OutBridge
	PacketType // PACKET_*: 0 host, 1 broadcast, 2 multicast, 3 other
	HasOwner   // 1 if a program's socket sent the packet, else 0
	UID        // as UserValue; absent unless HasOwner
	GID
	SocketTransparent // absent unless a local socket would take the packet
	SocketWildcard
	SocketMark
	RouteMSS // `rt mtu`, --clamp-mss-to-pmtu
	RouteNextHop4
	RouteNextHop6
)

// Header fields.
const (
	EtherSrc Field = iota + 32
	EtherDst
	EtherType
	VLANID
	ARPOperation
	ARPSenderIP
	ARPTargetIP
	ARPSenderMAC
	ARPTargetMAC
	IPSrc
	IPDst
	IPProtocol
	IPTTL
	IPDSCP
	IPLength
	IPFragment // the flags and the offset, 16 bits
	IP6Src
	IP6Dst
	IP6NextHeader
	IP6HopLimit
	IP6DSCP
	IP6Length
	IP6Fragmented // 1 if a fragment header follows, else 0
	SrcPort       // `th sport`: the first two bytes of any transport header
	DstPort
	TCPSrcPort
	TCPDstPort
	TCPFlags
	TCPMSS // absent unless the segment is a SYN
	UDPSrcPort
	UDPDstPort
	UDPLength
	ICMPType
	ICMPCode
	ICMP6Type
	ICMP6Code
)

// Connection tracking. All but CTState are absent for an invalid or untracked packet.
const (
	CTState     Field = iota + 96 // one of the State bits
	CTStatus                      // Status bits
	CTDirection                   // 0 original, 1 reply
	CTMark
	CTZone
	CTProto
	CTFamily
	CTCount // connections that a connlimit counts, this one included
	CTOrigSrc4
	CTOrigDst4
	CTReplySrc4
	CTReplyDst4
	CTOrigSrc6
	CTOrigDst6
	CTReplySrc6
	CTReplyDst6
	CTOrigSrcPort
	CTOrigDstPort
	CTReplySrcPort
	CTReplyDstPort
	CTOrigZone // only as the target of an Assign: a zone for one direction
	CTReplyZone
)

// IsConntrack reports whether f is read from connection tracking.
func (f Field) IsConntrack() bool { return f >= CTState && f <= CTReplyZone }

// Family returns that of the IP header which holds f, or zero. A packet of the other family has no such field, and fails any test of it.
func (f Field) Family() Family {
	switch {
	case f >= IPSrc && f < IP6Src:
		return IPv4
	case f >= IP6Src && f < SrcPort:
		return IPv6
	}
	return 0
}

// Proto is Family, for a transport header.
func (f Field) Proto() Proto {
	switch f {
	case TCPSrcPort, TCPDstPort, TCPFlags, TCPMSS:
		return TCP
	case UDPSrcPort, UDPDstPort, UDPLength:
		return UDP
	case ICMPType, ICMPCode:
		return ICMP
	case ICMP6Type, ICMP6Code:
		return ICMPv6
	}
	return 0
}

// The bits of CTState, as in nft.
const (
	StateInvalid     = 1
	StateEstablished = 2
	StateRelated     = 4
	StateNew         = 8
	StateUntracked   = 64
)

// The bits of CTStatus (IPS_*).
const (
	StatusExpected  = 1
	StatusSeenReply = 2
	StatusAssured   = 4
	StatusConfirmed = 8
	StatusSNAT      = 16
	StatusDNAT      = 32
	StatusDying     = 512
)

// The bits of TCPFlags.
const (
	FIN = 1 << iota
	SYN
	RST
	PSH
	ACK
	URG
	ECE
	CWR
)

// StateName returns a State bit as iptables writes it.
func StateName(state uint8) string {
	return map[uint8]string{
		StateInvalid: "INVALID", StateEstablished: "ESTABLISHED", StateRelated: "RELATED",
		StateNew: "NEW", StateUntracked: "UNTRACKED",
	}[state]
}

// FlagNames returns TCP flags as iptables writes them.
func FlagNames(flags uint8) string {
	var names []string
	for bit, name := range []string{"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"} {
		if flags>>bit&1 != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// AddressFamily returns the family of a field that holds an address, and else zero.
func (f Field) AddressFamily() Family {
	switch f {
	case IPSrc, IPDst, ARPSenderIP, ARPTargetIP, RouteNextHop4,
		CTOrigSrc4, CTOrigDst4, CTReplySrc4, CTReplyDst4:
		return IPv4
	case IP6Src, IP6Dst, RouteNextHop6, CTOrigSrc6, CTOrigDst6, CTReplySrc6, CTReplyDst6:
		return IPv6
	default:
		return 0
	}
}

// Operator is the operation of a Binary.
type Operator uint8

// The operators. Only iptables' TTL and HL targets add and subtract.
const (
	And Operator = iota + 1
	Or
	Xor
	ShiftLeft
	ShiftRight
	Add
	Subtract
)

// Binary combines two values.
type Binary struct {
	Op          Operator
	Left, Right Expr
}

// Concat is several values side by side: the key of a set with several dimensions.
type Concat []Expr

// MapLookup gives the data that a map holds for a key.
type MapLookup struct {
	Key Expr
	Map SetRef
}

// Layer is where a Payload's offset counts from.
type Layer uint8

// The layers, as nft's @ll, @nh, @th and @ih.
const (
	LinkLayer Layer = iota + 1
	NetworkLayer
	TransportLayer
	InnerLayer
)

// Payload is raw bits of the packet, for header fields that have no Field. Family and Proto, when set, are what the packet must be.
type Payload struct {
	Layer        Layer
	Offset, Bits int
	Family       Family
	Proto        Proto
}

// The fields of IPv6's fragment header, for a packet that is IP6Fragmented.
var (
	FragmentNextHeader6 = &Payload{Layer: NetworkLayer, Offset: 320, Bits: 8, Family: IPv6}
	FragmentOffset6     = &Payload{Layer: NetworkLayer, Offset: 336, Bits: 13, Family: IPv6}
	MoreFragments6      = &Payload{Layer: NetworkLayer, Offset: 351, Bits: 1, Family: IPv6}
)

// FibResult is what a Fib gives.
type FibResult uint8

// The results of a Fib.
const (
	FibType    FibResult = iota + 1 // a RouteType
	FibOutName                      // `oif` and `oifname`, as NameValue; zero when there is no route
)

// Fib is nft's route lookup.
type Fib struct {
	Result        FibResult
	Source        bool // look up the source address, not the destination
	Mark, In, Out bool
}

// AddrType is the RouteType of an address, as iptables' addrtype match finds it.
type AddrType struct {
	Source            bool
	LimitIn, LimitOut bool
}

// Numgen is a number below Modulus, plus Offset, drawn at random or in turn for each packet.
type Numgen struct{ Modulus, Offset uint64 }

// Hash is jhash or symhash. The same key gives the same number. A nil Key is symhash: both directions of a connection agree.
type Hash struct {
	Key             Expr
	Modulus, Offset uint64
	Seed            uint32
	Seeded          bool // else the kernel drew the seed
}

// Absent is a header that no packet of a trace carries, such as SCTP's or IPv6's routing header.
type Absent struct{}

// Unknowable is a value that no dump decides, such as the hour. A test of it is a choice point.
type Unknowable struct{ What string }

func (Field) isExpr()       {}
func (Range) isExpr()       {}
func (*Binary) isExpr()     {}
func (Concat) isExpr()      {}
func (*MapLookup) isExpr()  {}
func (*Payload) isExpr()    {}
func (*Fib) isExpr()        {}
func (*AddrType) isExpr()   {}
func (*Numgen) isExpr()     {}
func (*Hash) isExpr()       {}
func (Absent) isExpr()      {}
func (*Unknowable) isExpr() {}
