# Packages, and the proof that they work once installed. See docs/install.md.
#
#   make dist
#   make dist VERSION=v1.2.3 PLATFORMS=linux/amd64
#   make install-check

.PHONY: dist install-check

dist:
	packaging/dist.sh

install-check: dist
	packaging/install-check.sh
