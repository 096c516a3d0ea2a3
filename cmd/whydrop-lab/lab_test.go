//go:build linux

package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/random"
	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/sim"
)

const recorded = "../../scenarios/testdata/kernel/"

// lab runs the command and returns what it printed.
func lab(args ...string) (string, error) {
	k := new(kernels)
	defer k.close()
	var out strings.Builder
	root := rootCommand(k)
	root.SetOut(&out)
	root.SetArgs(args)
	err := root.Execute()
	return out.String(), err
}

func needsKernel(t *testing.T) {
	if os.Getenv("WHYDROP_LAB") != "1" || os.Geteuid() != 0 {
		t.Skip("needs root and WHYDROP_LAB=1")
	}
	t.Parallel()
}

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "bundle.txt")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func TestLiveComparison(t *testing.T) {
	needsKernel(t)
	out, err := lab("compare", "--kinds", "iptables,nft,routing,ipv6,bridge,mtu,vxlan", "--networks", "1", "--flows", "20")
	require.NoError(t, err, out)
	assert.Regexp(t, `all +\S+ +140 +\d+ +140 +100.00%`, out)
}

// TestLiveRecordingRepeats also shows that a host restored from its dumps behaves as the one that they were taken from.
func TestLiveRecordingRepeats(t *testing.T) {
	needsKernel(t)
	const restored = "cable node:veth0 app:eth0\ncable node:veth1 db:eth0\nhost node\n  restore\nhost app\n  restore\nhost db\n  restore\n"
	for name, network := range map[string]string{"three-back-ends": "", "rp-filter-sysctl": "", "hairpin": restored} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, err := readBundle(recorded + name + ".txt")
			require.NoError(t, err)
			if network != "" {
				want.Network = network
			}
			path := save(t, want.Format())
			out, err := lab("record", path)
			require.NoError(t, err, out)
			got, err := readBundle(path)
			require.NoError(t, err)
			for i := range want.Flows {
				assert.Equal(t, quoted(want, i), quoted(got, i))
			}
		})
	}
}

// quoted lists a flow's stops, each with the iptables rule that it names, since line numbers differ from kernel to kernel.
func quoted(b *scenarios.Bundle, flow int) (stops []string) {
	for _, s := range b.Flows[flow].Outcomes[0].Stops {
		var rule string
		if i := slices.IndexFunc(b.Files, func(f sim.File) bool { return f.Name == s.File }); i >= 0 {
			rule, _, _ = strings.Cut(strings.Split(b.Files[i].Text, "\n")[s.Line-1], "\t")
		}
		stops = append(stops, s.Host+" "+s.Reason+" "+rule)
	}
	return stops
}

// TestLiveSuggestedFixes leaves out the GCE case, which needs QEMU on most machines.
func TestLiveSuggestedFixes(t *testing.T) {
	needsKernel(t)
	glob := func(pattern string) []string {
		paths, err := filepath.Glob("../../scenarios/" + pattern)
		require.NoError(t, err)
		return slices.DeleteFunc(paths, func(path string) bool { return strings.Contains(path, "mended") })
	}
	cases := map[string][]string{"features": {recorded + "hairpin.txt", recorded + "nft-priorities.txt", recorded + "rp-filter-sysctl.txt"}}
	for _, name := range []string{"canal", "centos", "portals"} {
		cases[name] = append(glob("gallery/*-"+name+"*.txt"), "--network", glob("testdata/networks/" + name + ".txt")[0])
	}
	for name, args := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, err := lab(append([]string{"fixes"}, args...)...)
			require.NoError(t, err, out)
			assert.NotContains(t, out, noFix)
		})
	}
}

func TestLiveTry(t *testing.T) {
	needsKernel(t)
	path := save(t, "whydrop bundle 1\n-- flows --\nudp a -> 127.0.0.1:53\n-- network --\nhost a\n  listen udp 53\n")
	out, err := lab("try", path, "a$ iptables -A OUTPUT -j DROP")
	require.NoError(t, err)
	assert.Regexp(t, `127.0.0.1:53 +connected +denied`, out)

	_, err = lab("record", save(t, "whydrop bundle 1\n-- network --\nhost a\n  true\n  ip link set nothing up\n"))
	assert.ErrorContains(t, err, "line 5 failed")
}

func TestBadInputIsRefused(t *testing.T) {
	bare := save(t, "whydrop bundle 1\n")
	for want, args := range map[string][]string{
		"the bundle has no network section": {"record", bare},
		"line 3: expected":                  {"record", save(t, "whydrop bundle 1\n-- network --\nrouter a\n")},
		"the bundle has edits":              {"record", save(t, "whydrop bundle 1\n-- edits --\n$ true\n-- network --\nhost a\n")},
		`"ip link" is not 'HOST$ COMMAND'`:  {"try", bare, "ip link"},
		`"ebpf" is not one of the kinds`:    {"compare", "--kinds", "ebpf"},
	} {
		_, err := lab(args...)
		assert.ErrorContains(t, err, want)
	}
}

func TestShrinkKeepsOnlyWhatIsNeeded(t *testing.T) {
	var lines []random.Line
	for _, letter := range "HabcdefIghijklmnop" {
		lines = append(lines, random.Line{Text: string(letter), Optional: letter >= 'a'})
	}
	left := shrink(lines, func(lines []random.Line) bool {
		text := random.Describe(lines)
		return strings.Contains(text, "c") && strings.Contains(text, "m")
	})
	assert.Equal(t, "H\nc\nI\nm\n", random.Describe(left))
}
