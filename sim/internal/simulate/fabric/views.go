package fabric

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// A View is how the requests of some flows look somewhere on their way, before or after NAT.
type View struct{ client, server, port term }

// A term is a constant, or a field of the flow plus an offset.
type term struct {
	varies bool
	field  flowset.Field
	value  model.Value
}

// AsSent is the view of a request between two addresses that nothing has translated.
var AsSent = View{
	term{varies: true, field: flowset.Src}, term{varies: true, field: flowset.Dst}, term{varies: true, field: flowset.DstPort},
}

// Showing returns the flows that look, in this view, like those from a client to a server. What is zero stands for any.
func (v View) Showing(s *flowset.Store, client netip.Addr, server netip.AddrPort) flowset.Set {
	terms, flows := [...]term{v.client, v.server, v.port}, flowset.All
	values := [...]model.Value{model.AddrValue(client), model.AddrValue(server.Addr()), model.Number(uint64(server.Port()))}
	known := [...]bool{client.IsValid(), server.Addr().IsValid(), server.Port() != 0}
	for i, t := range terms {
		if known[i] && !t.varies && t.value != values[i] {
			return flowset.None
		}
	}
	for i, t := range terms {
		if known[i] && t.varies {
			flows = s.Keep(s.Exactly(t.field, values[i].Minus(t.value)), flows)
		}
	}
	return flows
}

// viewed is the flows that have a view.
type viewed struct {
	View
	flows flowset.Set
}

// withViews adds those of the flows that went one way of a survey.
func withViews(views []viewed, survey *choice.Survey, log *trace.Log, flows flowset.Map) []viewed {
	var last model.Tuple
	for _, step := range log.Steps() {
		p := &step.Packet
		if p.Leg != packet.Request || p.Tunnel != nil || p.Tuple == last {
			continue
		}
		v := viewOf(survey, flowset.FlowOf(p.Tuple))
		i := slices.IndexFunc(views, func(old viewed) bool { return old.View == v })
		if i < 0 {
			i, views = len(views), append(views, viewed{View: v})
		}
		last, views[i].flows = p.Tuple, survey.Or(views[i].flows, survey.Domain(flows))
	}
	return views
}

func viewOf(survey *choice.Survey, seen flowset.Flow) View {
	of := func(field flowset.Field) term {
		if x, varies := survey.Variable(field.IsPort(), seen[field]); varies {
			return term{true, x.Field, x.Offset}
		} else if seen[field] == survey.Example[field] {
			return term{varies: true, field: field}
		}
		return term{value: seen[field]}
	}
	return View{of(flowset.Src), of(flowset.Dst), of(flowset.DstPort)}
}
