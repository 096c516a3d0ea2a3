package ebtables

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nft"
)

// selectors holds what nft calls the thing that each option tests.
var selectors = map[string]string{
	"-p": "ether type", "-s": "ether saddr", "-d": "ether daddr", "-i": "iifname", "-o": "oifname",
	"--logical-in": "meta ibrname", "--logical-out": "meta obrname", "--pkttype-type": "meta pkttype", "--mark": "meta mark",
	"--ip-src": "ip saddr", "--ip-dst": "ip daddr", "--ip-proto": "ip protocol", "--ip-sport": "th sport", "--ip-dport": "th dport",
	"--ip6-src": "ip6 saddr", "--ip6-dst": "ip6 daddr", "--ip6-proto": "meta l4proto", "--ip6-sport": "th sport", "--ip6-dport": "th dport",
	"--arp-ip-src": "arp saddr ip", "--arp-ip-dst": "arp daddr ip", "--arp-op": "arp operation",
}

// spellings are the long forms of the options, as the ends of their names.
var spellings = strings.NewReplacer("-source-port", "-sport", "-destination-port", "-dport", "--in-interface", "-i",
	"--out-interface", "-o", "--protocol", "-p", "--source", "-s", "--destination", "-d", "--jump", "-j",
	"-source", "-src", "-destination", "-dst", "-protocol", "-proto")

// translate returns the rule that some options make. A test that nft's reader cannot take is tried both ways.
func translate(options string, at model.Span, text string, into *dump.Target) model.Rule {
	rule := model.Rule{At: at, Text: text}
	var action []model.Clause
	for words := strings.Fields(options); len(words) > 0; {
		if words[0] == "!" && len(words) > 1 {
			words[0], words[1] = words[1], words[0]
		}
		n := 1
		for n < len(words) && words[n][0] != '-' {
			n++
		}
		if n > 2 && words[n-1] == "!" { // it belongs to the next option
			n--
		}
		option, values := spellings.Replace(words[0]), words[1:n]
		clauses, known := clausesOf(option, values, at)
		if isTest := len(clauses) > 0; known && isTest {
			into.DoesNotKnow(at, values[valueIndex(values)+1:]...)
		} else if !known {
			if into.DoesNotKnow(at, values...); !dump.IsOptionName(option) {
				into.DoesNotKnow(at, option)
			}
			what := strings.Join(words[:n], " ")
			into.Warnf(at, "%q is not modelled, so the rule is tried both ways", listing.Shorten(what))
			clauses = []model.Clause{{Op: &model.Undecided{What: what}}}
		}
		for i := range clauses {
			clauses[i].From, clauses[i].To = 0, int32(len(text))
		}
		if option == "-j" {
			action = clauses
		} else {
			rule.Clauses = append(rule.Clauses, clauses...)
		}
		words = words[n:]
	}
	rule.Clauses = append(rule.Clauses, action...)
	return rule
}

// valueIndex passes over a negation.
func valueIndex(values []string) int {
	if values[0] == "!" {
		return min(1, len(values)-1)
	}
	return 0
}

func clausesOf(option string, values []string, at model.Span) (clauses []model.Clause, known bool) {
	if strings.HasPrefix(option, "--log") && selectors[option] == "" || strings.HasPrefix(option, "--nflog") {
		return nil, true
	}
	if len(values) == 0 || selectors[option] == "" && option != "-j" {
		return nil, false
	}
	value, test := values[valueIndex(values)], selectors[option]+" "
	if values[0] == "!" {
		test += "!= "
	}
	switch {
	case option == "-j" && listing.Among(value, "ACCEPT DROP RETURN CONTINUE"):
		test, value = "", strings.ToLower(value)
	case option == "-j" && value == "mark":
		return []model.Clause{{Op: &model.Opaque{What: "-j mark"}}}, true
	case option == "-j":
		return []model.Clause{{Op: &model.Verdict{Kind: model.Jump, Chain: value}}}, true
	case option == "-p":
		value = cmp.Or(map[string]string{"ipv4": "ip", "ipv6": "ip6", "802_1q": "vlan"}[strings.ToLower(value)], strings.ToLower(value))
	case option == "-s" || option == "-d":
		value = paddedMAC(value)
	case strings.HasSuffix(selectors[option], "name"):
		value = strconv.Quote(strings.Replace(value, "+", "*", 1))
	case strings.HasSuffix(option, "port"):
		value = strings.Replace(value, ":", "-", 1)
	default:
		value = strings.ToLower(value)
	}
	parsed, err := nft.ParseRule(model.Bridge, at, test+value)
	return parsed.Clauses, err == nil
}

// paddedMAC gives each byte two digits, which ebtables leaves out.
func paddedMAC(mac string) string {
	if mac == "Broadcast" {
		return "ff:ff:ff:ff:ff:ff"
	}
	bytes := strings.Split(mac, ":")
	for i, b := range bytes {
		if len(b) == 1 {
			bytes[i] = "0" + b
		}
	}
	return strings.Join(bytes, ":")
}
