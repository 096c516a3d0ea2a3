package kubectl

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim/internal/read/dump/listing/listingtest"
)

const (
	policyYAML = `
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: api, namespace: shop}
spec:
  podSelector:
    matchExpressions:
    - {key: app, operator: In, values: [api, db]}
  ingress:
  - from:
    - namespaceSelector: {matchLabels: {team: a}}
      podSelector: {matchLabels: {app: web}}
    - ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}
    ports:
    - {port: 8000, endPort: 8010}
    - {port: dns, protocol: UDP}
  egress:
  - {}`
	policyDescribed = `
Name:         api
Namespace:    shop
Created on:   2024-05-01 10:00:00 +0000 UTC
Labels:       <none>
Annotations:  <none>
Spec:
  PodSelector:     app in (api,db)
  Allowing ingress traffic:
    To Port Range: 8000-8010/TCP
    To Port: dns/UDP
    From:
      NamespaceSelector: team=a
      PodSelector: app=web
    From:
      IPBlock:
        CIDR: 10.0.0.0/8
        Except: 10.1.0.0/16
  Allowing egress traffic:
    To Port: <any> (traffic allowed to all ports)
    To: <any> (traffic not restricted by destination)
  Policy Types: Ingress, Egress`
	helmOutput = `
---
# Source: shop/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: api
data:
  password: aHVudGVyMg==
---
# Source: shop/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: api
spec:
  replicas: 0
  template:
    metadata:
      labels:
        app: api
    spec:
      containers:
      - name: api
        ports:
        - {name: http, containerPort: 8080}`
	serviceDescribed = `
Name:              api
Namespace:         shop
Labels:            <none>
Selector:          app=api
Type:              ClusterIP
IP:                10.96.0.7
Port:              http  80/TCP
TargetPort:        web/TCP
Endpoints:         <none>
Events:            <none>`
)

func TestManifestsAndDescriptions(t *testing.T) {
	const policy = "NetworkPolicy shop/api [app in (api,db)] in:(team=a/app=web;10.0.0.0/8 [10.1.0.0/16];tcp 8000-8010;udp dns0-0;) out:()"
	const head = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: p}\nspec:\n  podSelector: {}\n"
	for text, want := range map[string][]string{
		policyYAML:       {policy},
		policyDescribed:  {policy},
		helmOutput:       {"Deployment /api map[app:api] [{http tcp 8080 0 }] unready:true"},
		serviceDescribed: {"service shop/api ClusterIP [10.96.0.7] [] [{http tcp 80 0 web}] [app=api]", "endpoints shop/api [] +0"},

		head:                                {"NetworkPolicy /p [] in:none out:-"},
		head + "  egress: []":               {"NetworkPolicy /p [] in:none out:-"},
		head + "  policyTypes: [Egress]":    {"NetworkPolicy /p [] in:- out:none"},
		"NAME POD-SELECTOR AGE\np app=a 3h": {"NetworkPolicy /p [app=a] in:? out:?"},

		"NAMESPACE NAME POD-SELECTOR AGE\nshop p <none> 3h":           {"NetworkPolicy shop/p [] in:? out:?"},
		policyYAML + "\n$ kubectl get netpol\napi app in (api,db) 3h": {policy},
		"$ kubectl get cnp -n shop\nNAME AGE VALID\nl7 3h True":       {"CiliumNetworkPolicy shop/l7 [] in:? out:?"},
		"NAME STATUS AGE LABELS\nshop Active 3h team=a":               {"namespace shop map[team:a] whole:true"},
		"NAME STATUS AGE\nshop Active 3h":                             {"namespace shop map[] whole:false"},
	} {
		assert.Equal(t, want, objects(paste().Clean(t, text).World.Cluster), text)
	}
}

func TestAWordUnderNoLabelsColumnIsNoLabel(t *testing.T) {
	const row = "web 1/1 Running 0 3d note=mine"
	assert.False(t, paste().Read("NAME READY STATUS RESTARTS AGE\n" + row).World.Cluster.Pods[0].Labels.Whole)
	assert.True(t, paste().Read("$ kubectl get pods --show-labels | grep web\n" + row).World.Cluster.Pods[0].Labels.Whole)
}

func TestAPolicyThatTheServerWouldRefuseIsUnknown(t *testing.T) {
	const head = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: p}\nspec:\n  podSelector: {}\n  ingress:\n"
	for rule, cause := range map[string]string{
		"  - form: []": `no field "form"`,
		"  - from: [{ipBlock: {cidr: 10.0.0.0/33}}]": "not a range of addresses",
		"  - ports: [{port: 70000}]":                 "not a port",
		"  - ports: [{port: 80, protocol: tcp}]":     "not TCP, UDP or SCTP",
		"  - from: [{podSelector: {app: web}}]":      `no field "app"`,
	} {
		p := paste().Read(head + rule)
		require.NotEmpty(t, p.Faults(), rule)
		assert.Contains(t, p.Faults()[0], "paste:7 error")
		assert.Contains(t, p.Faults()[0], cause)
		assert.Equal(t, []string{"NetworkPolicy /p [] in:? out:?"}, objects(p.World.Cluster))
	}
}

func TestCommands(t *testing.T) {
	p := listingtest.New(Formats(), Tools()).Clean(t, serviceDescribed+"\n$ kubectl get netpol -o yaml"+policyYAML)
	p.Refuses(t, map[string]string{
		"kubectl delete netpol other":                     "no policy other",
		"kubectl -n elsewhere set selector svc api app=b": "no service api",
		"kubectl patch svc api --type json -p []":         "not simulated",
		"kubectl label ns shop team":                      "neither KEY=VALUE",
	})
	p.Run(t, "kubectl -n shop delete netpol/api", "kubectl set selector service api app=b", "kubectl label ns shop team=a",
		`kubectl patch svc api -p {"spec":{"ports":[{"port":80,"targetPort":81}]}}`, "kubectl -n shop run probe --image=busybox -l app=c",
		"kubectl -n shop create deployment web --image=nginx --port 80", "kubectl -n shop expose deployment web")
	assert.ElementsMatch(t, []string{
		"namespace shop map[team:a] whole:false", "pod shop/probe [] on  map[app:c]  unready:false",
		"Deployment shop/web map[app:web] [{ tcp 80 0 }] unready:false",
		"service shop/api ClusterIP [10.96.0.7] [] [{http tcp 80 0 81}] [app=b]", "service shop/web ClusterIP [] [] [{ tcp 80 0 80}] [app=web]",
	}, objects(p.World.Cluster))
}

func FuzzObjects(f *testing.F) {
	listingtest.Fuzz(f, Formats(), Tools(), []string{policyYAML, policyDescribed, helmOutput, serviceDescribed})
}
