# make test is the one test command. It builds the servers that it needs into
# the user's cache, and skips with a reason what the machine cannot do.

GOLANGCI_LINT_VERSION := v2.15.0
TOOLS := $(or $(SUNDER_TOOLS),$(shell go env GOCACHE)/../sunder-tools)
GOLANGCI_LINT := $(TOOLS)/golangci-lint-$(GOLANGCI_LINT_VERSION)/golangci-lint
# PACKAGES is how many are tested at once.
PACKAGES := 2

.PHONY: build test short lint lint-python vet bench

build:
	go build -o bin/sunder ./cmd/sunder

# Tests on real clusters mostly wait, so more run at once than there are cores. But on a
# small machine that can stall a server. PACKAGES=1 is slower, and steadier.
# Go cannot see what they depend on, so no result may come from its cache.
test: short
	go test -count 1 -timeout 40m -p $(PACKAGES) -parallel 3 ./...
	go test -C examples/zookeeper -count 1 -timeout 15m ./...

# The tests that need no server, with the race detector.
short:
	go test -count 1 -short -race ./...

lint: $(GOLANGCI_LINT) lint-python
	$(GOLANGCI_LINT) run ./...
	cd examples/zookeeper && $(abspath $(GOLANGCI_LINT)) run ./...

# Each driver is a program of its own, and several have the same name, so mypy takes one at a time.
# The stubs of psycopg2 leave some of its functions untyped.
lint-python:
	flake8 examples
	for file in $(wildcard examples/*/*.py); do mypy --strict --allow-untyped-calls --cache-dir $(TOOLS)/mypy "$$file" || exit; done

vet:
	go vet ./...
	go vet -C examples/zookeeper ./...

bench:
	go test -run '^$$' -bench . -benchtime 1x -p 1 -timeout 60m ./...

$(GOLANGCI_LINT):
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)

include $(wildcard make/*.mk)
