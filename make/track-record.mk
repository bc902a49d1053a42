# Measures each scenario of etcd and Consul, and its control, and writes the rates into docs/track-record.md.
# It takes about an hour, and resumes if it was interrupted.
#
#   make track-record SEEDS=10

SEEDS ?= 5
TRACK_RECORD := sunder-runs/track-record-$(shell git rev-parse --short HEAD 2>/dev/null)

.PHONY: track-record measure-etcd measure-consul

track-record: build
	$(MAKE) -j 2 measure-etcd measure-consul
	for system in etcd consul; do go run ./cmd/internal/trackrecord $(TRACK_RECORD)/$$system/campaign.json docs/track-record.md || exit; done

# Consul's runs mostly wait, so more of them fit beside each other.
measure-etcd: CLUSTERS := 3
measure-consul: CLUSTERS := 6

# A finding that no scenario expects exits 1, and a row with few verdicts exits 3. Both belong in the record.
measure-etcd measure-consul: measure-%:
	bin/sunder campaign track-record --system $* --seeds $(SEEDS) --parallel $(CLUSTERS) --runtime local --seed 1 --replays 0 \
		--out $(TRACK_RECORD)/$* || [ $$? = 1 -o $$? = 3 ]
