# What takes too long for make test. Both need the local and docker runtimes.
#
#   make endurance RUNS=6 CROWDS=4
#   make overhead
#   make churn CYCLES=1000 CHURN_SEED=2

RUNS ?= 100
CROWDS ?= 4,16,32
CYCLES ?= 200
CHURN_SEED ?= 1

.PHONY: endurance overhead churn

# Runs in a row that must leave nothing, then one under each crowd of busy processes a core.
endurance:
	go test -count 1 -v -timeout 2h -run '^TestEndurance' ./cmd/sunder -runs $(RUNS) -crowds '$(CROWDS)'

# The part of make bench that measures runs. Lines that begin with | are rows of docs/performance.md.
overhead:
	CI=true go test -run '^$$' -bench Overhead -benchtime 1x -p 1 -timeout 30m ./harness ./cmd/sunder

# Arms and disarms breakpoints in etcd under load, amid pauses and clock faults, on both runtimes.
churn:
	go test -count 1 -v -timeout 1h -run '^TestEtcdSurvivesChurn$$' ./harness -cycles $(CYCLES) -churn-seed $(CHURN_SEED)
