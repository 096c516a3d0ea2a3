package choice

import (
	"math/bits"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// Picks say which addresses of a pool some flows were tried with, by a bit for each. A flow gets only one, by a hash.
type Picks uint64

// The picks that have no bit of their own.
const (
	noChoice Picks = 1 << 63 // the only one, or one that is Inexact
	hashed   Picks = 1 << 62 // the flow's real one
)

// Choices returns the bits that stand for addresses.
func (p Picks) Choices() Picks { return p &^ (noChoice | hashed) }

// Tried reports whether an address only stands for those that the flows get.
func (p Picks) Tried() bool { return p&^hashed != 0 }

// FromPool tries an address for each part of a pool that anything tells from the others. It reports false if they are too many.
func (p *Path) FromPool(pool model.Range) (model.Value, bool) {
	v := p.Survey
	parts := v.Parts(pool)
	if parts == nil {
		return model.Value{}, false
	}
	// To be given an address that the flow has already is a case of its own.
	own := []model.Value{v.Example[flowset.Src], v.Example[flowset.Dst]}
	for _, x := range v.variables {
		if !x.Field.IsPort() {
			p.Agree(v.Between(x, pool))
			own = append(own, x.Value)
		}
	}
	own = slices.DeleteFunc(own, func(addr model.Value) bool { return !pool.Contains(addr) })
	candidates := slices.Clone(own)
	for _, part := range parts {
		for slices.Contains(own, part.Min) && !part.Single() {
			part.Min = part.Min.Plus(model.Number(1))
		}
		candidates = append(candidates, part.Min)
	}
	slices.SortFunc(candidates, model.Value.Compare)
	candidates = slices.Compact(candidates)
	i := p.Draw(len(candidates), Evenly)
	if !slices.Contains(own, candidates[i]) {
		p.Writes(false, candidates[i])
	}
	p.notePick(pool, candidates, i)
	return candidates[i], true
}

// notePick gives bits to the candidates of one pool. Those of two would not tell which go together.
func (p *Path) notePick(pool model.Range, candidates []model.Value, i int) {
	v, isChoice := p.Survey, len(candidates) > 1
	if v.notePool(pool, candidates[i]); isChoice && v.picked == nil && len(candidates) <= bits.OnesCount64(uint64((^Picks(0)).Choices())) {
		v.picked = candidates
	}
	p.Remark(func(r *Remarks) {
		if isChoice && r.Picks.Choices() == 0 && slices.Equal(v.picked, candidates) {
			r.Picks |= 1 << i
		} else {
			r.Picks, r.Inexact = r.Picks|noChoice, r.Inexact || isChoice
		}
	})
}

// Hashes says that a flow's hash has picked an address from a pool, which is put in the packet.
func (p *Path) Hashes(pool model.Range, addr model.Value) {
	if p.Writes(false, addr); p.Surveying() {
		p.Survey.notePool(pool, addr)
		p.Remark(func(r *Remarks) { r.Picks |= hashed })
	}
}

func (v *Survey) notePool(pool model.Range, addr model.Value) {
	if v.pools == nil {
		v.pools = map[model.Value]model.Range{}
	}
	v.pools[addr] = pool
}

// Pool returns the one that an address was picked from, or else that address.
func (v *Survey) Pool(addr model.Range) model.Range {
	if pool, ok := v.pools[addr.Min]; ok && addr.Single() {
		return pool
	}
	return addr
}

// Picked returns the address that the first of some Choices stands for.
func (v *Survey) Picked(choices Picks) model.Value {
	return v.picked[bits.TrailingZeros64(uint64(choices))]
}
