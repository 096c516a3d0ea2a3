package reach

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// A route is an origin with a callee.
type route struct {
	from, to *end
	inMatrix bool
}

func (q *inquiry) routes() (routes []route, err error) {
	var through []route
	origins, err := q.origins()
	if err != nil {
		return nil, err
	}
	for _, from := range origins {
		if q.scope.To == "" && (q.everywhere || q.scope.Out != "") {
			through = append(through, q.throughHosts(from)...)
		}
		callees, err := q.callees(from)
		if err != nil {
			return nil, err
		}
		for _, to := range callees {
			routes = append(routes, q.waysTo(from, to)...)
		}
	}
	switch {
	case q.scope.Out != "" && through != nil: // what calls the host leaves by no interface
		return through, nil
	case q.namesNoEnd() && q.everywhere:
		return slices.Concat(routes, q.amongWorkloads(), through, q.fromHosts(), q.withWorkloads(), q.onLinks()), nil
	case q.namesNoEnd():
		return append(routes, q.amongWorkloads()...), nil
	}
	return append(routes, through...), nil
}

// anyone is the origin of a scope that names none. It stands for the networks or the interfaces that lead to each callee.
var anyone = &end{}

func (q *inquiry) origins() ([]*end, error) {
	if strings.TrimSpace(q.scope.From) == "" {
		return []*end{anyone}, nil
	}
	addrs, names, err := q.sides[0].parseSet("from", q.scope.From)
	if err != nil {
		return nil, err
	}
	var ends []*end
	for _, name := range names {
		if err := q.checkSender(name); err != nil {
			return nil, err
		}
		if ends = merge(ends, &end{label: name, name: name}); q.asAnyUser {
			ends = append(ends, q.asUsers(name)...)
		}
	}
	if len(addrs) > 0 {
		ends = append(ends, &end{label: labelOfSet(q.scope.From, names), addrs: addrs})
	}
	return ends, nil
}

func labelOfSet(text string, names []string) string {
	return strings.Join(slices.DeleteFunc(SplitSet(text), func(word string) bool { return slices.Contains(names, word) }), ", ")
}

// checkSender says why a name can send on no side.
func (q *inquiry) checkSender(name string) (err error) {
	for _, s := range q.sides {
		for _, to := range []string{"2001:db8::1", "192.0.2.1"} {
			if _, err = s.Resolve(api.Flow{From: name, To: to, Proto: ping, Self: q.scope.Self}, nil); err == nil {
				return nil
			}
		}
	}
	return err
}

func (q *inquiry) callees(from *end) (ends []*end, err error) {
	if strings.TrimSpace(q.scope.To) == "" {
		return q.obviousCallees(from), nil
	}
	addrs, names, err := q.sides[0].parseSet("to", q.scope.To)
	if err != nil {
		return nil, err
	}
	rest := &end{label: labelOfSet(q.scope.To, names), addrs: addrs, except: addresses{}}
	for _, name := range names {
		found, err := q.named(name, from.name)
		if err != nil {
			return nil, err
		}
		for _, e := range found {
			e.except = addresses{}.join(rest.except)
			rest.except.join(e.addrs)
		}
		ends = merge(ends, slices.Concat(found, q.pastBalancer(from, found[0]))...)
	}
	if len(addrs) > 0 {
		ends = append(ends, rest)
	}
	return ends, nil
}

// fellowInstances returns the other machines of a cloud that have no dump, and so no attached network to stand for them.
func (q *inquiry) fellowInstances(to *end) (ends []*end) {
	hosts := q.sides[0].pastedHosts()
	for _, h := range hosts[:min(len(hosts), mostHosts)] {
		if cloud.IsInstance(h) && h.Name != to.label && !q.everywhere && q.scope.To == "" {
			ends = append(ends, &end{label: h.Name, name: h.Name})
		}
	}
	return ends
}

// waysTo returns the routes from an origin to a callee: one for each interface if only its rules are known, else for each network.
func (q *inquiry) waysTo(from, to *end) (routes []route) {
	var origins []*end
	switch isUplink := to.name != "" && to.host != ""; {
	case (isUplink || to.ports != nil) && from == anyone:
		origins = slices.DeleteFunc(q.networks(), func(e *end) bool { return e.label != model.Internet && e.label != otherPrivate })
		if isUplink && q.everywhere {
			routes = q.toLease(to.host)
		}
	case isUplink && !from.addrs.meet(public()):
	case to.self && from.name == "":
		origins = q.waysIn(from, to.host)
	case from == anyone:
		origins = q.networks()
		for _, e := range origins {
			if e.label == to.label && q.scope.To == "" { // its machines may talk by way of the host, as a VPN's clients do
				e.except.join(q.routers())
			}
		}
		origins = slices.DeleteFunc(origins, func(e *end) bool { return e.label == model.Internet && to.label == e.label && q.scope.To == "" })
		if origins = append(origins, q.fellowInstances(to)...); q.everywhere && q.scope.To == "" && !to.guests {
			origins = append(origins, q.twins()...)
		}
	default:
		origins = []*end{from}
	}
	for _, origin := range origins {
		routes = append(routes, route{from: origin, to: to})
	}
	return routes
}

// waysIn returns an origin's senders at each interface of a host that is known by its rules alone.
func (q *inquiry) waysIn(from *end, host string) []*end {
	ways := q.interfaces(host, q.scope.In)
	if from != anyone {
		ways = slices.DeleteFunc(ways, func(e *end) bool { return len(ways) > 1 && !e.addrs.meet(from.addrs) })
		for _, e := range ways {
			e.addrs, e.except = from.addrs, nil
		}
	}
	return ways
}
