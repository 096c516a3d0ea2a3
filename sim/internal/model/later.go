package model

import (
	"maps"
	"reflect"
	"slices"
)

// Later returns the world as a later paste shows it, and as it was in all that this leaves out.
// Same gives the earlier host that each of the later ones is, or nil for a new one.
func (w *World) Later(later *World, same func(*Host) *Host) *World {
	merged := w.Clone()
	overlay(merged, later, "Hosts", "Cluster", "Masks", "VPC")
	merged.VPC = w.VPC.later(later.VPC)
	merged.Masks = slices.Concat(w.Masks, later.Masks)
	// Manifests with workloads are a whole application, so a policy that they lack is gone.
	hasWorkloads := len(later.Cluster.Pods)+len(later.Cluster.Workloads) > 0
	if overlay(&merged.Cluster, &later.Cluster); hasWorkloads && len(w.Hosts)+len(later.Hosts) == 0 {
		merged.Cluster = later.Cluster
	}
	for _, h := range later.Hosts {
		if earlier := same(h); earlier != nil {
			merged.EditHost(merged.Host(earlier.Name)).update(h.Clone())
		} else {
			merged.Hosts = append(merged.Hosts, h)
		}
	}
	return merged
}

// overlay sets each exported field that the later struct has a value for, but for those named.
func overlay[T any](merged, later *T, except ...string) {
	to := reflect.ValueOf(merged).Elem()
	for field, value := range reflect.ValueOf(later).Elem().Fields() {
		isEmpty := value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
		if field.IsExported() && !isEmpty && !slices.Contains(except, field.Name) {
			to.FieldByIndex(field.Index).Set(value)
		}
	}
}

func (h *Host) update(later *Host) {
	h.updateRules(later)
	h.updateInterfaces(later)
	for _, f := range []Family{IPv4, IPv6} {
		h.updateRoutes(later, f)
	}
	for _, set := range later.IPSets {
		h.AddIPSet(new(*set))
	}
	for name, setting := range later.Sysctls {
		h.SetSysctl(name, setting.Value, setting.At)
	}
	isListed := func(k Socket) bool { return later.Shown&ShownSockets(k.Proto) != 0 }
	h.Sockets = append(slices.DeleteFunc(h.Sockets, isListed), later.Sockets...)
	h.Shown |= later.Shown
	overlay(h, later, "Name", "Shown", "Tables", "Interfaces", "Routes", "PolicyRules", "IPSets", "Sysctls", "Sockets")
}

func (h *Host) updateRules(later *Host) {
	replaced := map[Family]bool{IPv4: later.Shown.Has(ShownIPTables), IPv6: later.Shown.Has(ShownIP6Tables)}
	for _, t := range later.Tables {
		replaced[t.Family] = true
	}
	if replaced[Inet] || later.Shown.Has(ShownNFTables) && len(later.Tables) == 0 {
		replaced[IPv4], replaced[IPv6] = true, true
	}
	replaced[Inet] = replaced[IPv4] && replaced[IPv6]
	h.Tables = slices.DeleteFunc(h.Tables, func(t *Table) bool { return replaced[t.Family] })
	for i, t := range h.Tables {
		if t.Family == Inet && replaced[IPv4] != replaced[IPv6] { // it goes on for the other family alone
			half := *t
			half.Family, half.owner = map[bool]Family{true: IPv6, false: IPv4}[replaced[IPv4]], nil
			h.Tables[i] = &half
		}
	}
	if h.Tables = append(h.Tables, later.Tables...); slices.Contains(slices.Collect(maps.Values(replaced)), true) {
		h.Managers = nil
	}
}

func (h *Host) updateInterfaces(later *Host) {
	for _, dev := range slices.Clone(h.Interfaces) {
		if later.Shown.Has(ShownLinks) && later.Interface(dev.Name) == nil {
			h.RemoveInterface(dev.Name)
		}
	}
	for _, shown := range later.Interfaces {
		dev := h.EnsureInterface(shown.Name, shown.At)
		isListed := func(a Address) bool {
			inFamily := func(b Address) bool { return b.Prefix.Addr().Is4() == a.Prefix.Addr().Is4() }
			return later.Shown.Has(ShownAddrs4.Of(FamilyOf(a.Prefix.Addr()))) || slices.ContainsFunc(shown.Addrs, inFamily)
		}
		dev.Addrs = append(slices.DeleteFunc(dev.Addrs, isListed), shown.Addrs...)
		if overlay(dev, shown, "Addrs"); later.Shown.Has(ShownLinks) {
			dev.Down, dev.NoCarrier, dev.Master = shown.Down, shown.NoCarrier, shown.Master
		}
	}
}

func (h *Host) updateRoutes(later *Host, f Family) {
	tables := map[string]bool{MainTable: later.Shown.Has(ShownRoutes4.Of(f))}
	routes := slices.DeleteFunc(slices.Clone(later.Routes), func(r *Route) bool { return FamilyOf(r.Dst.Addr()) != f })
	for _, r := range routes {
		tables[r.Table] = true
	}
	isListed := func(r *Route) bool {
		return FamilyOf(r.Dst.Addr()) == f && (tables[r.Table] || later.Shown.Has(ShownAllRoutes4.Of(f)))
	}
	h.Routes = append(slices.DeleteFunc(h.Routes, isListed), routes...)
	if rules := slices.DeleteFunc(slices.Clone(later.PolicyRules), func(r PolicyRule) bool { return r.Family != f }); len(rules) > 0 {
		h.PolicyRules = append(slices.DeleteFunc(h.PolicyRules, func(r PolicyRule) bool { return r.Family == f }), rules...)
	}
}
