package flowset

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A sample is a map, with a function that says what it should give.
type sample struct {
	Map
	label func(Flow) Label
}

type sampler struct {
	*rand.Rand
	store *Store
}

// value draws from a few bytes, so that values often meet at the edges of nodes.
func (r sampler) value(f Field) (v model.Value) {
	for n := range r.store.width(f) {
		if n < 2 || n == r.store.width(f)-1 {
			v = withByte(v, n, []uint8{0, 1, 127, 254, 255}[r.IntN(5)])
		}
	}
	return usable(f, model.Exactly(v)).Min
}

func (r sampler) flow() (flow Flow) {
	for f := range Fields {
		flow[f] = r.value(f)
	}
	return flow
}

func (r sampler) sample(depth int) sample {
	s, f := r.store, Field(r.IntN(int(Fields)))
	if depth == 0 {
		ends, label := []model.Value{r.value(f), r.value(f)}, Label(1+r.IntN(3))
		slices.SortFunc(ends, model.Value.Compare)
		span := Span{model.Range{Min: ends[0], Max: ends[1]}, label}
		return sample{s.Spans(f, []Span{span}), func(flow Flow) Label { return map[bool]Label{true: label}[span.Contains(flow[f])] }}
	}
	a, b := r.sample(depth-1), r.sample(depth-1)
	with := func(m Map, pair func(x, y Label) Label) sample {
		return sample{m, func(flow Flow) Label { return pair(a.label(flow), b.label(flow)) }}
	}
	switch r.IntN(5) {
	case 0:
		return with(s.Keep(a.Map, b.Map), func(x, y Label) Label { return x * min(y, 1) })
	case 1:
		return with(s.Drop(a.Map, b.Map), func(x, y Label) Label { return x * (1 - min(y, 1)) })
	case 2:
		return with(s.Combine(s.Union(func(x, y Label) Label { return x + y }), a.Map, b.Map), func(x, y Label) Label { return x + y })
	case 3:
		return with(s.Relabel(a.Map, func(x Label) Label { return x % 3 }), func(x, _ Label) Label { return x % 3 })
	default:
		return with(s.Or(a.Map, b.Map), func(x, y Label) Label { return x + y*(1-min(x, 1)) })
	}
}

func TestTheCommonestFlowIsOneThatNoPartSinglesOut(t *testing.T) {
	s := NewStore(model.IPv4)
	low, few := s.Range(Src, model.Between(0, 1<<24-1)), s.Range(Src, model.Between(1<<23-1<<16, 1<<23))
	m := s.Or(s.Keep(Everywhere(2), few), low)
	assert.Equal(t, Label(1), s.At(m, s.Commonest(m)))
	assert.Equal(t, Label(1), s.At(few, s.Commonest(few)))
}

func TestMapsAgreeWithTheirDefinitions(t *testing.T) {
	for seed := range uint64(200) {
		s := NewStore([]model.Family{model.IPv4, model.IPv6}[seed%2])
		r := sampler{rand.New(rand.NewPCG(seed, 0)), s}
		m := r.sample(4)
		for range 50 {
			flow := r.flow()
			require.Equal(t, m.label(flow), s.At(m.Map, flow), "seed %d", seed)
		}
		again := None
		for _, part := range s.Split(m.Map) {
			require.Equal(t, part.Label, m.label(s.Pick(part.Flows, r.flow())), "seed %d", seed)
			require.Equal(t, None, s.Drop(part.Flows, s.Set(s.Hull(part.Flows))), "seed %d: the hull lacks flows", seed)
			for _, b := range s.Boxes(part.Flows) {
				require.False(t, s.Meets(again, s.Set(b)), "seed %d: boxes overlap", seed)
				again = s.Or(again, s.Keep(Everywhere(part.Label), s.Set(b)))
			}
		}
		require.Equal(t, m.Map, again, "seed %d: equal maps are equal numbers", seed)
	}
}

func TestAMapIsReadAlongItsDiagonalAndFromOneSource(t *testing.T) {
	for seed := range uint64(100) {
		s := NewStore([]model.Family{model.IPv4, model.IPv6}[seed%2])
		r := sampler{rand.New(rand.NewPCG(seed, 1)), s}
		m, src := r.sample(3), r.value(Src)
		diagonal, from := s.Diagonal(m.Map), s.From(m.Map, src)
		for range 50 {
			flow := r.flow()
			toItself, fromOne := flow, flow
			toItself[Src], fromOne[Src] = flow[Dst], src
			require.Equal(t, m.label(toItself), s.At(diagonal, flow), "seed %d", seed)
			require.Equal(t, m.label(fromOne), s.At(from, flow), "seed %d", seed)
		}
	}
}

func TestCommonCountsThePrefixesAtBothEnds(t *testing.T) {
	s := NewStore(model.IPv4)
	flows := s.Keep(s.Range(Src, model.Between(0x0a000080, 0x0a000510)), s.Range(Dst, model.Between(0x0a0003f0, 0x0a00ffff)))
	subnets, count := s.Common(flows, 24)
	assert.Equal(t, []model.Range{model.Between(0x0a000300, 0x0a0005ff)}, s.Values(subnets, Dst))
	assert.EqualValues(t, 3, count)
	_, count = s.Common(flows, 32)
	assert.EqualValues(t, 0x121, count)
}

func TestCompactKeepsTheMapsThatItIsGiven(t *testing.T) {
	for seed := range uint64(50) {
		s := NewStore([]model.Family{model.IPv4, model.IPv6}[seed%2])
		r := sampler{rand.New(rand.NewPCG(seed, 2)), s}
		a, b, sum := r.sample(4), r.sample(4), s.Union(func(x, y Label) Label { return x + y })
		s.Combine(sum, a.Map, b.Map)
		before := len(s.nodes)
		s.Compact(&a.Map, &b.Map)
		require.Less(t, len(s.nodes), before)
		both := s.Combine(sum, a.Map, b.Map)
		for range 50 {
			flow := r.flow()
			require.Equal(t, a.label(flow)+b.label(flow), s.At(both, flow), "seed %d", seed)
		}
	}
}

func TestTheInnerSpanCounts(t *testing.T) {
	s := NewStore(model.IPv4)
	m := s.Spans(DstPort, []Span{
		{model.Between(80, 80), 3}, {model.Between(1, 1023), 1}, {model.Between(70, 90), 0}, {model.Between(80, 80), 4},
	})
	for port, want := range map[uint64]Label{1: 1, 69: 1, 70: 0, 80: 3, 81: 0, 91: 1, 1023: 1, 1024: 0} {
		assert.Equal(t, want, s.At(m, Flow{DstPort: model.Number(port)}), port)
	}
}

func TestAllPortsAreAllFlows(t *testing.T) {
	s := NewStore(model.IPv4)
	assert.Equal(t, All, s.Range(SrcPort, model.Between(1, 65535)))
	assert.Equal(t, None, s.Range(SrcPort, model.Const(0)))
	assert.Equal(t, []model.Range{model.Between(1, 65535)}, s.Values(All, SrcPort))
}

func TestAMaskMayMakeTooManyRangesToList(t *testing.T) {
	s := NewStore(model.IPv4)
	gateways := s.Masked(Src, model.Number(0xff), model.Number(1))
	assert.False(t, s.Listable(gateways))
	inOneNetwork := s.Keep(gateways, s.Range(Src, model.Between(0x0a000000, 0x0a00ffff)))
	require.True(t, s.Listable(inOneNetwork))
	assert.Len(t, s.Values(inOneNetwork, Src), 256)
}
