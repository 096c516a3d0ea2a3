//go:build linux

package main

import (
	"regexp"
	"sync"

	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/guest"
	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/netns"
	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/plan"
	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/rig"
)

// A feature is a part of Linux that kernels are often built without.
type feature struct {
	usedBy  *regexp.Regexp
	present func() bool
}

// probed returns a feature that the running kernel has if a script succeeds in an empty namespace.
func probed(usedBy, script string) feature {
	return feature{regexp.MustCompile(usedBy), sync.OnceValue(func() bool {
		ns, err := netns.New()
		if err != nil {
			return false
		}
		defer ns.Close()
		_, err = ns.Shell(script)
		return err == nil
	})}
}

var features = []feature{
	probed(`type ipip|mode ipip|tunl0`, "ip link add probe type ipip remote 192.0.2.1"),
	probed(`type dummy`, "ip link add probe type dummy"),
	probed(`type bond`, "ip link add probe type bond"),
	probed(`type wireguard`, "ip link add probe type wireguard"),
	probed(`type vlan`, "ip link add trunk type bridge; ip link add probe link trunk type vlan id 1"),
	probed(`ipvsadm`, "test -e /proc/self/net/ip_vs"),
}

// kernels gives each job to the running kernel, or to a guest, which it boots when the first job needs it.
type kernels struct {
	alwaysQEMU bool
	parallel   int

	boot    sync.Once
	guest   *guest.Guest
	bootErr error
}

func (k *kernels) needsGuest(p *plan.Plan) bool {
	for _, f := range features {
		if p.Mentions(f.usedBy) && !f.present() {
			return true
		}
	}
	return k.alwaysQEMU || p.QEMU
}

func (k *kernels) run(job rig.Job) (*rig.Recording, error) {
	p, err := plan.Parse(job.Network, job.Line)
	if err != nil {
		return nil, err
	}
	if !k.needsGuest(p) {
		return rig.Run(job)
	}
	if k.boot.Do(func() { k.guest, k.bootErr = guest.Boot() }); k.bootErr != nil {
		return nil, k.bootErr
	}
	return k.guest.Run(job)
}

func (k *kernels) close() {
	if k.guest != nil {
		k.guest.Close()
	}
}
