#!/usr/bin/env bash
# Installs sunder in each way that docs/install.md offers, and runs etcd with it
# outside the checkout. Arguments choose among: archive go deb image.
# It needs dist/, root or sudo for deb, and a Docker engine on this machine for image.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
dist=$checkout/dist
arch=$(go env GOHOSTARCH)

work=$(mktemp -d -t 'sunder install.XXXXXX')
deb_installed='' image_loaded=''
as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }
clean_up() {
	[[ -z $deb_installed ]] || as_root dpkg --purge sunder
	[[ -z $image_loaded ]] || docker rmi "$image_loaded"
	rm -rf "$work"
}
trap clean_up EXIT
cd "$work"
# The first run builds etcd, as a new user's does.
export SUNDER_CACHE=$work/cache

# try NAME COMMAND... wants a pass, with a report.
try() {
	local name=$1 version
	shift
	version=$("$@" --version)
	echo "== $name: $version"
	read -r _ _ version _ <<<"$version"
	if [[ $name != go && ! -e $dist/sunder_${version#v}_linux_$arch.tar.gz ]]; then
		echo "install-check: $name: that is not the version in dist/" >&2
		exit 1
	fi
	"$@" run etcd --time-limit 10s --out "runs-$name" || {
		echo "install-check: $name: exit $?" >&2
		exit 1
	}
	test -s "runs-$name"/*/report.html
}

check_archive() {
	tar -xzf "$dist"/sunder_*_linux_"$arch".tar.gz --one-top-level=unpacked --strip-components=1
	try archive unpacked/sunder
}

# This installs the last commit, not the files in the checkout.
check_go() {
	git clone --quiet "file://$checkout" clone
	GOBIN=$work/bin go install -C clone ./cmd/sunder
	rm -rf clone
	try go bin/sunder
}

check_deb() {
	if dpkg --status sunder >/dev/null 2>&1; then
		echo "install-check: the sunder package is installed, and this would replace and remove it" >&2
		exit 1
	fi
	deb_installed=yes
	as_root dpkg --install "$dist"/sunder_*_"$arch".deb
	try deb /usr/bin/sunder
}

# The image's own Go builds etcd. The container has no network, and takes the
# source from this machine's module cache, which any other check has filled.
check_image() {
	local socket=${DOCKER_HOST:-/var/run/docker.sock} before tag
	socket=${socket#unix://}
	before=$(docker images --format '{{.Repository}}:{{.Tag}}' sunder)
	tag=$(docker load --quiet --input "$dist"/sunder_*_image_"$arch".tar.gz | sed -n 's/^Loaded image: //p')
	grep -qxF "$tag" <<<"$before" || image_loaded=$tag
	try image docker run --rm --pull never --network none --user "$(id -u):$(id -g)" --group-add "$(stat -c %g "$socket")" \
		-v "$socket:/var/run/docker.sock" -v "$work:/work" \
		-v "$(go env GOMODCACHE):/modules" -e GOMODCACHE=/modules -e GOPROXY=file:///modules/cache/download -e GOSUMDB=off \
		-v "$(go env GOCACHE):/compiled" -e GOCACHE=/compiled "$tag"
}

(($#)) || set -- archive go deb image
[[ $* == go ]] || (cd "$dist" && sha256sum --check --quiet SHA256SUMS)
for way in "$@"; do
	"check_$way"
done
echo "install-check: passed: $*"
