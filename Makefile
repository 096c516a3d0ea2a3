# Needs Go. The tests also need Node.js, and Chromium, which they install where they can.

ADDR     ?= 127.0.0.1:0
FUZZTIME ?= 20s
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

LINTER_VERSION := 2.12.2
LINTER         := $(or $(shell command -v golangci-lint),.cache/linter/bin/golangci-lint)
NODE_MODULES   := site/node_modules/.package-lock.json
# What runs in a browser, and so is checked as WebAssembly too.
WASM_PACKAGES  := ./wasm/... ./sim/... ./scenarios/...
# What builds as nothing else, so that the native run of the linter does not see it.
WASM_ONLY      := ./wasm/capture
AS_ROOT        := $(if $(filter 0,$(shell id -u)),,sudo -E env "PATH=$$PATH")

.PHONY: help run site build test lint bench dist promise lab fuzz tools clean

help: ## list these targets
	@awk -F ':.*## ' '/^[a-z]+:.*## / { printf "make %-7s %s\n", $$1, $$2 }' Makefile

run: site ## build the site, serve it on loopback and print its address
	go run ./site/cmd/site serve -addr $(ADDR) dist/site

site: ## write the static site to dist/site
	go run ./site/cmd/site build -out dist/site

build: ## write the command to bin/whydrop
	go build -o bin/ ./cmd/whydrop

# The browser tests take longest and run in turn, so they start first.
test: $(NODE_MODULES) ## run every test, those in a browser too
	@sh .ci/need-chromium
	go test -timeout 30m ./site/e2e ./...

# The linter's cache holds paths, so one that checkouts share replays findings about files that are not here.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/lint
lint: tools ## check all code, natively and as WebAssembly, and the JavaScript's types
	go vet ./...
	GOOS=js GOARCH=wasm go vet $(WASM_PACKAGES)
	$(LINTER) run --allow-parallel-runners ./...
	GOOS=js GOARCH=wasm $(LINTER) run --allow-parallel-runners $(WASM_ONLY)
	cd site && npm run --silent check

bench: ## measure speed, memory and size beside their baselines, as a Markdown table
	@go run ./cmd/whydrop-bench

dist: promise ## write release archives and their checksums to dist
	go run ./cmd/whydrop-dist -version $(VERSION) -out dist

promise: ## check that what was released still works, and record what the docs now show
	go test -count=1 ./cmd/whydrop -run WhatWasReleased -record

lab: ## compare the simulator with this machine's kernel, in network namespaces (as root)
	$(AS_ROOT) env WHYDROP_LAB=1 go test -count=1 -timeout 30m ./cmd/whydrop-lab/...

fuzz: ## run each fuzzer for FUZZTIME
	@grep -r --include='*_test.go' --exclude-dir=node_modules -o '^func Fuzz[A-Za-z0-9_]*' cmd scenarios sim site wasm | \
	while IFS=: read -r file func; do \
		echo "$${func#func } in $$(dirname $$file)"; \
		go test -run '^$$' -fuzz "^$${func#func }$$" -fuzztime $(FUZZTIME) "./$$(dirname $$file)" || exit 1; \
	done

tools: $(LINTER) $(NODE_MODULES)

clean: ## remove what the other targets wrote
	rm -rf bin dist .cache site/node_modules

$(NODE_MODULES): site/package-lock.json
	@command -v npm >/dev/null || { echo "The browser tests need Node.js and npm: see https://nodejs.org/en/download" >&2; exit 1; }
	cd site && npm ci --no-audit --no-fund

# conda-forge's build saves compiling it, which takes minutes.
.cache/linter/bin/golangci-lint:
	{ command -v micromamba >/dev/null && micromamba create -q -y -p $(CURDIR)/.cache/linter -c conda-forge golangci-lint=$(LINTER_VERSION); } || \
	GOBIN=$(CURDIR)/.cache/linter/bin go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(LINTER_VERSION)
