package answer

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// scopeOf returns the flows of a requirement, if it has a set at either end or several ports.
func (n *Network) scopeOf(r api.Requirement) (scope api.Scope, isSet bool) {
	f := api.Normalised(r.Flow)
	to, ports := splitPort(f.To)
	if strings.Contains(f.To, "://") {
		return scope, false
	}
	scope = api.Scope{
		From: f.From, To: strings.Trim(to, "[]"), Proto: f.Proto, Ports: ports,
		In: f.In, Out: f.Out, Self: f.Self, User: f.User, Assume: r.Assume,
	}
	// What must be shut is so whatever port a sender picks. What must work need only from those that Linux gives.
	if f.SourcePort != 0 {
		scope.SourcePorts = strconv.Itoa(f.SourcePort)
	} else if r.Expect != api.Blocked && f.Proto != "icmp" {
		scope.SourcePorts = fmt.Sprint(fabric.FirstFreePort, "-", fabric.LastFreePort)
	}
	all := n.asPasted()
	return scope, api.IsPortSet(ports) || all.IsSet(scope.From) || all.IsSet(scope.To)
}

// checkSet holds every flow of a scope to a requirement. One that breaks it is traced, to say why.
func (n *Network) checkSet(r api.Requirement, scope api.Scope, met map[string]bool) (api.CheckedFlow, error) {
	switch {
	case r.Size != 0 || r.TTL != 0:
		return api.CheckedFlow{}, fieldError("size", "a size or a TTL can be given only for a single flow")
	case scope.Ports == "" && scope.Proto != "icmp":
		return api.CheckedFlow{}, fieldError("to", "%s needs ports, as in %s:* or %[2]s:80,443", scope.Proto, scope.To)
	}
	found, err := n.withEndsOf(scope).allFlows().Breaches(scope, r.Expect)
	if err != nil {
		return api.CheckedFlow{}, err
	}
	if len(found.Suspects)+len(found.Others) == 0 && !found.Incomplete {
		return api.CheckedFlow{}, fieldError("from", "no flow from %s to %s can be traced", scope.From, scope.To)
	}
	checked := api.CheckedFlow{Requirement: r, Status: api.StatusOK, Verdict: r.Expect}
	checked.Summary = "Every flow of the set is " + string(r.Expect) + "."
	if found.Incomplete {
		checked.Status, checked.Verdict = api.StatusUndecided, api.Depends
		checked.Summary = "The set has too many parts to follow them all."
	}
	for _, flow := range append(found.Others, found.Suspects...) {
		one := r
		one.Flow = flow
		traced, err := n.checkOne(one, met)
		if err != nil {
			return checked, err
		}
		if traced.Status == api.StatusFailed || traced.Status == api.StatusUndecided && checked.Example == "" {
			checked.Status, checked.Verdict, checked.Example = traced.Status, traced.Verdict, flow.String()
			checked.Example = n.asTyped(checked.Example)
			checked.Summary = "For example `" + checked.Example + "`: " + traced.Summary
		}
		if checked.Status == api.StatusFailed {
			break
		}
	}
	return checked, nil
}
