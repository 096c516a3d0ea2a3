package choice

import (
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func fact(n int) Question { return Question{Kind: Match, Subject: strconv.Itoa(n), Answers: NoYes} }

// ends adds up the weights of the runs by what they return.
func ends(s *Space, run func(*Path) int) map[int]Weight {
	weights := map[int]Weight{}
	s.Explore(Certain(), func(p *Path) {
		end := run(p)
		weights[end] = s.Add(weights[end], p.Weight)
	})
	return weights
}

func TestSharesAddUp(t *testing.T) {
	s := NewSpace(nil)
	weights := ends(s, func(p *Path) int {
		return min(p.Draw(3, Evenly), p.Draw(2, func(i int) float64 { return float64(1 + 2*i) }))
	})
	for end, want := range map[int]float64{0: 0.5, 1: 0.5} {
		got, plain := s.Probability(weights[end])
		assert.True(t, plain)
		assert.InDelta(t, want, got, 1e-6)
	}
}

func TestAnAnswerHoldsAlongAPath(t *testing.T) {
	s, dev := NewSpace(nil), Question{Kind: Interface, Answers: []string{"eth0", "eth1", "wlan0"}}
	runs := 0
	s.Explore(Certain(), func(p *Path) {
		wired := p.Is(dev, func(name string) bool { return name[0] == 'e' })
		assert.Equal(t, wired, p.Ask(dev) != "wlan0")
		runs++
	})
	assert.Equal(t, 3, runs)
}

func TestAStatedAnswerIsNotAsked(t *testing.T) {
	s := NewSpace(map[string]string{"match:1": "yes", "match:2": "perhaps"})
	weights := ends(s, func(p *Path) int { return len(p.Ask(fact(1))) + len(p.Ask(fact(2))) })
	assert.Len(t, weights, 2, "an answer that is not one of the question's is ignored")
	assert.Equal(t, []Assumption{{fact(1), "yes", true}}, s.Assumptions())
}

func TestAForkIsWorkedOutOnce(t *testing.T) {
	worked := 0
	NewSpace(nil).Explore(Certain(), func(p *Path) {
		Fork(p, func() []Branch[string] { worked++; return []Branch[string]{{"only", p.Weight}} })
		p.Draw(5, Evenly)
	})
	assert.Equal(t, 1, worked)
}

// A random list of rules over a few facts: the questions that decide must be just those whose answer can change the result.
func TestOnlyFactsThatChangeTheEndDecide(t *testing.T) {
	const facts = 5
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		rules := make([][4]int, 1+random.IntN(6))
		for i := range rules {
			rules[i] = [4]int{random.IntN(facts), random.IntN(facts), random.IntN(2), random.IntN(2)}
		}
		judge := func(holds func(int) bool) int {
			for _, r := range rules {
				if holds(r[0]) && holds(r[1]) == (r[2] == 1) {
					return r[3]
				}
			}
			return 0
		}
		given := func(world int) int { return judge(func(n int) bool { return world>>n&1 == 1 }) }
		want := []string{}
		for n := range facts {
			for world := range 1 << facts {
				if given(world) != given(world^1<<n) {
					want = append(want, strconv.Itoa(n))
					break
				}
			}
		}
		s := NewSpace(nil)
		weights := ends(s, func(p *Path) int { return judge(func(n int) bool { return p.Ask(fact(n)) == "yes" }) })
		got := []string{}
		for _, q := range s.Deciding([]Weight{weights[0], weights[1]}) {
			got = append(got, q.Subject)
		}
		require.ElementsMatch(t, want, got, "seed %d", seed)
		for end, w := range weights {
			world := 0
			for _, c := range s.Conditions(w) {
				if n, _ := strconv.Atoi(c.Subject); c.Chosen[0] == "yes" {
					world |= 1 << n
				}
			}
			require.Equal(t, end, given(world), "seed %d: the conditions must lead to their end", seed)
			require.Equal(t, given(0) == end, s.Likeliest(w), "seed %d", seed)
		}
	}
}
