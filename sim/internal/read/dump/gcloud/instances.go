package gcloud

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

func printsInstances(command []string) bool { return parseCommand(command, "instances").verb == "list" }

// recordInstances adds instances. A table does not undo what a whole object has shown.
func recordInstances(w *model.World, instances []model.Instance) {
	all, places := slices.Clone(w.VPC.Instances), map[string]int{}
	for i, in := range all {
		places[in.ID] = i
	}
	for _, in := range instances {
		if i, known := places[in.ID]; !known {
			places[in.ID], all = len(all), append(all, in)
		} else if in.TagsAt.Source != nil {
			all[i] = in
		}
	}
	w.VPC.Instances = all
}

func instancesExtent(b *dump.Block) int {
	if !document.Opens(b, "canIpForward confidentialInstanceConfig cpuPlatform creationTimestamp advancedMachineFeatures name "+
		"networkInterfaces") {
		return 0
	}
	if head := document.Head(b); head.Get("canIpForward") == nil && head.Get("cpuPlatform") == nil &&
		head.Get("networkInterfaces") == nil {
		return 0
	}
	return document.Extent(b)
}

func readInstances(b *dump.Block, into *dump.Target) {
	var instances []model.Instance
	document.Read(b, into, func(n *document.Node) { instances = append(instances, instanceOf(n)) })
	recordInstances(into.World, instances)
}

func baseName(n *document.Node) string { return strings.TrimPrefix(path.Base(n.Text()), ".") }

func instanceOf(n *document.Node) model.Instance {
	name, forwards := n.Get("name"), n.Get("canIpForward")
	in := model.Instance{At: cmp.Or(name.At(), n.At()).First(), Google: true, ID: name.Text(), Name: name.Text(),
		Zone: baseName(n.Get("zone"))}
	if forwards != nil {
		in.SourceCheck, in.SourceCheckAt = model.Switch(!forwards.Bool()), forwards.At()
	}
	for _, card := range n.Get("networkInterfaces").Items() {
		texts := []string{card.Get("networkIP").Text()}
		for _, alias := range card.Get("aliasIpRanges").Items() {
			texts = append(texts, alias.Get("ipCidrRange").Text())
		}
		texts = append(texts, card.Get("ipv6Address").Text())
		for _, access := range card.Get("ipv6AccessConfigs").Items() {
			texts = append(texts, access.Get("externalIpv6").Text())
		}
		addrs, _ := parseRanges(strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), ","))
		in.IPv6Shown = !card.Cut()
		in.Addrs, in.Network, in.PublicShown = append(in.Addrs, addrs...), cmp.Or(in.Network, baseName(card.Get("network"))), !card.Cut()
		for _, access := range card.Get("accessConfigs").Items() {
			if public, ok := listing.Addr(access.Get("natIP").Text()); ok && !in.Public.Prefix.IsValid() {
				in.Public = model.Address{At: access.Get("natIP").At(), Prefix: model.Only(public)}
			}
		}
	}
	if tags := n.Get("tags"); tags != nil && !n.Cut() {
		in.Tags, in.TagsAt = tags.Get("items").Strings(), tags.At().First()
		for _, account := range n.Get("serviceAccounts").Items() {
			in.Tags = append(in.Tags, account.Get("email").Text())
		}
	}
	if status := n.Get("status"); status != nil && status.Text() != "RUNNING" {
		in.StoppedAt = status.At()
	}
	return in
}

// An instanceRow is a line under "NAME ZONE MACHINE_TYPE PREEMPTIBLE INTERNAL_IP EXTERNAL_IP STATUS".
type instanceRow struct {
	name, zone, status string
	addrs              []netip.Addr
}

func instanceGrammar(w *listing.Words, above *instanceRow) (r instanceRow, ok bool) {
	if w.Take("NAME ZONE MACHINE_TYPE") {
		w.Only("PREEMPTIBLE INTERNAL_IP EXTERNAL_IP STATUS")
		return r, true
	}
	if r.name, r.zone = w.Next(), w.Next(); above == nil && w.Command == nil || strings.Count(r.zone, "-") != 2 {
		return r, false
	}
	const mostWords = 12 // a custom machine type has spaces
	for n := 0; n < mostWords && w.More() && r.status == ""; n++ {
		word := w.Next()
		if addr, isAddr := listing.Addr(word); isAddr {
			r.addrs = append(r.addrs, addr)
		} else if listing.Among(word, "RUNNING TERMINATED STOPPING STOPPED SUSPENDED STAGING PROVISIONING REPAIRING") {
			r.status = word
		}
	}
	w.Only("")
	return r, r.status != "" && len(r.addrs) > 0
}

func readInstanceTable(l *listing.Listing[instanceRow], into *dump.Target) {
	var instances []model.Instance
	for _, line := range l.Rows {
		r := line.Value
		if r.name == "" {
			continue
		}
		in := model.Instance{At: line.At, Google: true, ID: r.name, Name: r.name, Zone: r.zone, PublicShown: true}
		if in.Addrs = []netip.Prefix{model.Only(r.addrs[0])}; len(r.addrs) > 1 {
			in.Public = model.Address{At: line.At, Prefix: model.Only(r.addrs[1])}
		}
		if r.status != "RUNNING" {
			in.StoppedAt = line.At
		}
		instances = append(instances, in)
	}
	recordInstances(into.World, instances)
}

func changesTags(words []string) bool {
	return listing.Among(parseCommand(words, "instances").verb, "add-tags remove-tags")
}

func changeTags(c dump.Command, to *dump.Target) error {
	r, all := parseCommand(c.Words, "instances"), slices.Clone(to.World.VPC.Instances)
	i := slices.IndexFunc(all, func(in model.Instance) bool { return slices.Equal(r.names, []string{in.Name}) })
	if i < 0 {
		return fmt.Errorf("the paste has no instance %.64q", strings.Join(r.names, " "))
	}
	list, _ := r.Value("tags")
	all[i].Tags = slices.DeleteFunc(slices.Clone(all[i].Tags), func(tag string) bool { return slices.Contains(split(list), tag) })
	if r.verb == "add-tags" {
		all[i].Tags = append(all[i].Tags, split(list)...)
	}
	to.World.VPC.Instances = all
	return nil
}
