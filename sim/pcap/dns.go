package pcap

import "golang.org/x/net/dns/dnsmessage"

const dnsPort = 53

// dnsMessage returns a query for example.org, or its answer. One that would be much shorter than size is padded, as in RFC 7830.
func dnsMessage(answer bool, size int) []byte {
	question := dnsmessage.Question{Name: dnsmessage.MustNewName("example.org."), Type: dnsmessage.TypeA, Class: dnsmessage.ClassINET}
	message := dnsmessage.Message{
		Header:    dnsmessage.Header{ID: 1, Response: answer, RecursionDesired: true, RecursionAvailable: answer},
		Questions: []dnsmessage.Question{question},
	}
	if answer {
		message.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: 60},
			Body:   &dnsmessage.AResource{A: [4]byte{192, 0, 2, 1}},
		}}
	}
	packed, _ := message.Pack() // only a bad name or too many records fail

	const paddingOption, paddingOverhead, largestAnswer = 12, 15, 4096
	if padding := size - len(packed) - paddingOverhead; padding >= 0 {
		message.Additionals = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: dnsmessage.MustNewName("."), Class: largestAnswer},
			Body:   &dnsmessage.OPTResource{Options: []dnsmessage.Option{{Code: paddingOption, Data: make([]byte, padding)}}},
		}}
		packed, _ = message.Pack()
	}
	return packed
}
