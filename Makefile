SHELL = /bin/bash

export CGO_ENABLED = 0
export AIRLOCK_TOOLS ?= $(CURDIR)/.tools
export PATH := $(AIRLOCK_TOOLS)/bin:$(PATH):/usr/sbin:/sbin

# Only the test programs run as root, so the caller's build cache stays the caller's.
ifneq ($(shell id -u),0)
AS_ROOT = sudo env -u SUDO_UID -u SUDO_GID -u SUDO_USER 'PATH=$(PATH)' 'AIRLOCK_TOOLS=$(AIRLOCK_TOOLS)' CGO_ENABLED=0 \
	'GOMODCACHE=$(shell go env GOMODCACHE)' GOFLAGS=-buildvcs=false 'AIRLOCK_TEST_BINARY=$(CURDIR)/bin/airlock'
endif

PACKAGES = ./...

.PHONY: build test test-cgroup2 soak demo bench lint dist

build:
	go build -ldflags "-s -w" -o bin/airlock ./cmd/airlock

# For example: make test PACKAGES=./e2e TESTFLAGS='-run Release -v'
test: build
	@scripts/tools.sh test
	go test -count=1 -timeout 25m -exec "$(AS_ROOT) env" $(PACKAGES) $(TESTFLAGS)

# The sandbox's tests, in an emulated machine that has cgroup v2 alone.
CGROUP2 = AIRLOCK_TEST_BINARY='$(CURDIR)/bin/airlock' go test -count=1 -p 1 -timeout 60m -exec '$(CURDIR)/scripts/in-cgroup2.sh'
test-cgroup2: build
	@scripts/tools.sh test cgroup2
	$(CGROUP2) ./e2e -run 'Limit|Hit|Cancel|Kill|Service'
	$(CGROUP2) ./internal/run/...

soak: build
	@scripts/tools.sh demo
	go test -count=1 -timeout 60m -exec "$(AS_ROOT) env AIRLOCK_SOAK_RUNS=200" ./e2e -run Soak -v

demo: build
	@scripts/tools.sh demo
	@demo/run.sh

# For example: make bench BENCHFLAGS='-runs 3 exec run-100'
bench: build
	@scripts/tools.sh bench
	@go run -exec "$(AS_ROOT) env" ./bench $(BENCHFLAGS)

lint:
	@scripts/tools.sh lint
	go vet ./...
	GOOS=darwin go vet ./...
	GOOS=windows go vet ./...
	golangci-lint run
	actionlint
	go test -count=1 -tags zizmor ./internal/scaffold -run Zizmor
	git ls-files -z '*.sh' .ci/run | xargs -0 shellcheck

dist:
	@scripts/dist.sh
