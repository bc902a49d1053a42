# What the workflows in .github do, so that all of it can be run by hand.
#
#   make nightly SHARD=2/3 SEED=7 BUDGET=20m
#   make nightly CAMPAIGN=etcd CAMPAIGN_FLAGS='--version 3.5.0'
#   make nightly-report

ACTIONLINT_VERSION := v1.7.12
ACTIONLINT := $(TOOLS)/actionlint-$(ACTIONLINT_VERSION)/actionlint

# An empty value leaves the choice to the campaign.
SUNDER ?= bin/sunder
CAMPAIGN ?= nightly
# A folder that holds a campaign resumes it, so each night needs its own.
CAMPAIGN_OUT ?= sunder-runs/nightly-$(shell date -u +%Y%m%d)
CAMPAIGN_FLAGS ?=
BUDGET ?=
KNOWN ?=
PARALLEL ?=
SEED ?=
SHARD ?= 1/1

.PHONY: nightly nightly-run nightly-summary nightly-report lint-workflows

nightly: build
	$(MAKE) nightly-run

# Values reach the shell through its environment, so a path may hold any character.
nightly-run nightly-summary nightly-report: export SUNDER := $(SUNDER)
nightly-run nightly-summary nightly-report: export CAMPAIGN_OUT := $(CAMPAIGN_OUT)
nightly-run: export CAMPAIGN := $(CAMPAIGN)
nightly-run: export KNOWN := $(KNOWN)
nightly-run:
	"$$SUNDER" campaign "$$CAMPAIGN" --out "$$CAMPAIGN_OUT" --shard $(SHARD) $${KNOWN:+--known "$$KNOWN"} \
		$(BUDGET:%=--budget %) $(PARALLEL:%=--parallel %) $(SEED:%=--seed %) $(CAMPAIGN_FLAGS)

# Prints the summary of every campaign and shard in the folder.
nightly-summary:
	@find "$$CAMPAIGN_OUT" -name summary.md -print0 | sort -z | xargs -0 -r cat

# Merges them into one index.html.
nightly-report: build
	"$$SUNDER" report "$$CAMPAIGN_OUT"

lint-workflows: $(ACTIONLINT)
	$(ACTIONLINT)

$(ACTIONLINT):
	GOBIN=$(abspath $(@D)) go install github.com/rhysd/actionlint/cmd/actionlint@$(ACTIONLINT_VERSION)
