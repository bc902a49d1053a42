# make api fails if a program written against the released commit's Go API might no longer compile.

API_BASE ?= adf1232753becb8d6deadfbf38dcdcfb09b0cb42
APIDIFF_VERSION := v0.0.0-20261211212107-2c960c75c82f
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff

.PHONY: api

# apidiff exits 0 whatever it finds, so its output decides. Its log names every internal package, and is shown only on an error.
api: $(APIDIFF)
	@set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; module=$$(go list -m); \
	git archive -o "$$work/base.tar" $(API_BASE) || { echo "make api needs the commit $(API_BASE): run git fetch --unshallow" >&2; exit 1; }; \
	apidiff() { $(abspath $(APIDIFF)) "$$@" 2> "$$work/log" || { cat "$$work/log" >&2; exit 1; }; }; \
	mkdir "$$work/base"; tar -xf "$$work/base.tar" -C "$$work/base"; \
	(cd "$$work/base" && apidiff -m -w ../base.api "$$module"); \
	apidiff -m -incompatible "$$work/base.api" "$$module" > "$$work/changes"; \
	if [ -s "$$work/changes" ]; then echo "Incompatible changes to the API since $(API_BASE):"; cat "$$work/changes"; exit 1; fi >&2; \
	echo "The API is compatible with that of $(API_BASE)."

$(APIDIFF):
	GOBIN=$(abspath $(@D)) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)
