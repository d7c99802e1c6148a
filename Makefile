GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint

PYTHON_SOURCES := test/e2e/testdata/formats test/e2e/testdata/pyclient sources/fluvio/testdata
PYTHON_REQUIREMENTS := $(addsuffix /requirements.txt,$(PYTHON_SOURCES))
# These import their libraries by name, so the linters need no requirements for them.
PYTHON_SOURCES += internal/embedding/local/testdata/reference test/e2e/testdata/pysink
PYTHON_LINTERS := ruff==0.17.8 mypy==2.5.0 types-protobuf==7.37.0.20261227
PYTHON_TOOLS := .tools/python

# Go's test cache cannot see the servers and binaries that tests start, hence -count=1.
# Most of their time is spent waiting, hence more at once than a small machine has cores.
# The timeout includes a cold machine's downloads and builds.
# By default every program that is built with -race sleeps for a second when it exits. The lint target runs go vet.
GO_TEST := GORACE=atexit_sleep_ms=0 go test -vet=off -count=1 -parallel=4 -timeout=40m
# The longest package goes first, so that the others build and run while it waits.
LONGEST_PACKAGE := ./test/e2e
FULL_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' --exclude-dir='.?*' '^func TestFull' .)))

DEPLOY_PROGRAMS := goreleaser=2.11.2 kubernetes-helm=4.2.0 actionlint=1.7.12
DEPLOY_TOOLS := .tools/deploy

# The example plugin is a module of its own.
EXAMPLE_MODULE := examples/redis-plugin

.PHONY: build test-unit test test-full test-all test-weaviate weaviate vet lint lint-python lint-console lint-deploy vulncheck docs proto tidy bench chaos sabotage soak recovery snapshot release image

# The vecsink binary, in this folder.
build:
	go build -o vecsink ./cmd/vecsink

# The quick tests. It leaves out the packages whose tests start Weaviate or build a program.
SLOW_PACKAGES := vecsink/test/% vecsink/sinks/weaviate vecsink/internal/sandbox vecsink/internal/plugins/host
test-unit:
	go test $(filter-out $(SLOW_PACKAGES),$(shell go list ./...))

# The tests that need Go alone.
test: weaviate
	$(GO_TEST) -race $(LONGEST_PACKAGE) ./...

# The tests named TestFull..., under the build tag "full". They need Java 17, Maven and Python 3.11.
# Of these only the sinks run with the race detector, to keep CI short; `make test` has run the rest of the code with it.
test-full: weaviate
	$(GO_TEST) -tags=full -run='^TestFull' $(LONGEST_PACKAGE) $(filter-out ./sinks/%,$(FULL_PACKAGES))
	$(GO_TEST) -race -tags=full -run='^TestFull' $(filter ./sinks/%,$(FULL_PACKAGES))

test-all: test test-full

# The Weaviate sink on three nodes, and on the oldest and newest releases, which it builds once. CI leaves this out.
WEAVIATE_OLDEST := v1.25.0
WEAVIATE_NEWEST := v1.39.0
WEAVIATE_TEST := go test -tags=full -count=1 -timeout=30m ./sinks/weaviate
test-weaviate:
	go run ./internal/sandbox/install $(WEAVIATE_OLDEST) $(WEAVIATE_NEWEST)
	$(WEAVIATE_TEST) -run='^TestCluster'
	VECSINK_TEST_WEAVIATE_VERSION=$(WEAVIATE_OLDEST) $(WEAVIATE_TEST) -skip='^Test(Cluster|Newest)'
	VECSINK_TEST_WEAVIATE_VERSION=$(WEAVIATE_NEWEST) $(WEAVIATE_TEST)

# The server that the tests run against: built once, into the user's cache folder.
weaviate:
	go run ./internal/sandbox/install

# The tag only adds files, so this covers the default build too.
vet:
	go vet -tags=full ./...
	go -C $(EXAMPLE_MODULE) vet ./...

lint: vet lint-python lint-console lint-deploy $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	cd $(EXAMPLE_MODULE) && "$(CURDIR)/$(GOLANGCI_LINT)" run ./...

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

lint-python: $(PYTHON_TOOLS)/ready
	$(PYTHON_TOOLS)/bin/ruff format --no-cache --check $(PYTHON_SOURCES)
	$(PYTHON_TOOLS)/bin/ruff check --no-cache $(PYTHON_SOURCES)
	$(PYTHON_TOOLS)/bin/mypy --strict --cache-dir=.tools/mypy $(PYTHON_SOURCES)

# mypy needs the libraries that the sources import.
$(PYTHON_TOOLS)/ready: $(PYTHON_REQUIREMENTS) Makefile
	python3 -m venv $(PYTHON_TOOLS)
	$(PYTHON_TOOLS)/bin/pip install --quiet --disable-pip-version-check $(addprefix -r ,$(PYTHON_REQUIREMENTS)) $(PYTHON_LINTERS)
	touch $@

# systemd-analyze exits with 0 on most faults, so any output fails. /bin/true stands in for the installed binary.
lint-console:
	npx --yes --package=typescript@7.1.2 tsc --project rest/console
	cd rest/console && npx --yes @biomejs/biome@2.6.12 check --error-on-warnings .

lint-deploy: $(DEPLOY_TOOLS)/ready
	cd "$$(mktemp -d)" && git init --quiet && git remote add origin https://github.com/owner/vecsink && \
		"$(CURDIR)/$(DEPLOY_TOOLS)/bin/goreleaser" check "$(CURDIR)/.goreleaser.yaml"
	$(DEPLOY_TOOLS)/bin/helm lint --strict deploy/helm/vecsink --set 'image=vecsink,existingSecret=logins,worker.bootstrap.servers=kafka:9092'
	$(DEPLOY_TOOLS)/bin/actionlint .github/workflows/*.yml
	npx --yes dockerfile-utils@0.16.3 lint Dockerfile
	sed 's|/usr/local/bin/vecsink|/bin/true|' deploy/systemd/vecsink.service > .tools/vecsink.service
	faults=$$(systemd-analyze verify .tools/vecsink.service 2>&1) && test -z "$$faults" || { echo "$$faults"; exit 1; }

$(DEPLOY_TOOLS)/ready: Makefile
	micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$(CURDIR)/$(@D)" $(DEPLOY_PROGRAMS)
	touch $@

vulncheck:
	go run golang.org/x/vuln/cmd/govulncheck@v1.1.4 ./...

tidy:
	go mod tidy
	go -C $(EXAMPLE_MODULE) mod tidy

# The release archives, in dist/. release also publishes them, for a tag.
snapshot: $(DEPLOY_TOOLS)/ready
	$(DEPLOY_TOOLS)/bin/goreleaser release --snapshot --clean

release: $(DEPLOY_TOOLS)/ready
	$(DEPLOY_TOOLS)/bin/goreleaser release --clean

IMAGE := vecsink
VERSION := dev
image:
	docker buildx build --build-arg VERSION=$(VERSION) --tag $(IMAGE):$(VERSION) $(IMAGEFLAGS) .

# A failed run leaves the old file in place.
docs:
	go run ./cmd/vecsink docs > CONFIGURATION.md.tmp || { rm CONFIGURATION.md.tmp; exit 1; }
	mv CONFIGURATION.md.tmp CONFIGURATION.md

# The Go code of the plugin protocol. go.mod pins the compiler and protoc-gen-go.
PROTOC_GEN_GO_GRPC_VERSION := v1.6.2
proto:
	go run ./internal/plugins/protogen google.golang.org/protobuf/cmd/protoc-gen-go google.golang.org/grpc/cmd/protoc-gen-go-grpc@$(PROTOC_GEN_GO_GRPC_VERSION)

# PEER is a plugin folder with the Java connector, and BENCH picks benchmarks by name. See docs/internals/performance.md.
BENCH := .
bench: weaviate
	go test -run='^$$' -bench='$(BENCH)' -cpu=1 ./sinks/weaviate
	go test -tags=full -run='^$$' -bench='$(BENCH)' -benchtime=1x -timeout=3h -v ./test/bench -args -peer='$(PEER)' $(BENCHFLAGS)

# Seeded faults, proof that the harness catches bugs, the soak and recovery times. See docs/internals/testing.md.
FIRST := 1
SEEDS := 300
CHAOS := go test -tags=full -count=1 -timeout=3h -v ./test/chaos
chaos: weaviate
	$(CHAOS) -run='WhateverFails' -args -first=$(FIRST) -seeds=$(SEEDS) -at-once=14

sabotage: weaviate
	$(CHAOS) -run='Sabotaged'

soak:
	$(CHAOS) -run='Soak'

recovery: weaviate
	$(CHAOS) -run='RecoveryTimes' -args -at-once=8
