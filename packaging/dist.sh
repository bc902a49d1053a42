#!/usr/bin/env bash
# Builds the archives, the Debian packages and the controller image into dist/.
# Nothing in them depends on the time, the user or the checkout's path.
set -euo pipefail
shopt -s inherit_errexit
cd "$(dirname "$0")/.."
export LC_ALL=C TZ=UTC
umask 022

# version_of_head is the commit's tag, or else a version made of its time and hash.
version_of_head() {
	local name
	name=$(git describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null) ||
		name=v0.0.0-$(git log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h)
	[[ -z $(git status --porcelain) ]] || name+=+dirty
	echo "$name"
}

version=${VERSION:-$(version_of_head)}
version=${version#v}
platforms=${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(git log -1 --format=%ct)}
export SOURCE_DATE_EPOCH
certificates=${CERTIFICATES:-/etc/ssl/certs/ca-certificates.crt}
module=$(go list -m)

fail() {
	echo "dist: $*" >&2
	exit 1
}
[[ $version =~ ^[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?$ ]] || fail "$version is not a version such as v1.2.3"
[[ $(go env GOHOSTOS) == linux ]] || fail "packages are built on Linux"
command -v dpkg-deb >/dev/null || fail "dpkg-deb is missing: install dpkg"
[[ -f $certificates ]] || fail "$certificates is missing: install ca-certificates, or set CERTIFICATES"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/dist"

# program OS ARCH builds sunder, once, and prints its path.
program() {
	local out=$work/sunder-$1-$2
	[[ -f $out ]] || CGO_ENABLED=0 GOOS=$1 GOARCH=$2 GOAMD64=v1 GOARM64=v8.0 GOFLAGS=-mod=readonly \
		go build -trimpath -buildvcs=false -ldflags "-s -w -X $module/cluster.release=v$version" -o "$out" ./cmd/sunder
	echo "$out"
}

# put_program OS ARCH PATH
put_program() {
	local built
	built=$(program "$1" "$2")
	install -D "$built" "$3"
}

put() { install -D -m 644 "$1" "$2"; }

pack() {
	tar --create --format=gnu --sort=name --mtime="@$SOURCE_DATE_EPOCH" --owner=0 --group=0 --numeric-owner "$@"
}

# put_docs OS ARCH DIR adds the manual with its examples, and the licences of all that is linked in.
put_docs() {
	local file path dir
	for file in LICENSE README.md CONTRIBUTING.md docs/*.* docs/*/*.* upstream/*.md $(git ls-files examples); do
		put "$file" "$3/$file"
	done
	CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/sunder |
		sort -u | cat <(echo "go $(go env GOROOT)") - | while read -r path dir; do
		printf '\n======== %s\n\n' "$path"
		find "$dir/" -maxdepth 1 -type f -iregex '.*/\(licen[cs]e\|copying\|notice\)[^/]*' -print0 | sort -z | xargs -0 -r cat
	done >"$3/THIRD-PARTY-LICENSES"
}

archive() {
	local name=sunder_${version}_$1_$2 script
	local root=$work/$name
	put_program "$1" "$2" "$root/sunder"
	# Nodes are Linux, so another system needs an agent. sunder looks for this name.
	[[ $1 == linux ]] || put_program linux "$2" "$root/sunder-linux-$2"
	put_docs "$1" "$2" "$root"
	for script in cmd/cli/completions/*; do
		put "$script" "$root/completions/${script##*/}"
	done
	pack -C "$work" "$name" | gzip -n >"$work/dist/$name.tar.gz"
}

deb() {
	local root=$work/deb-$1
	put_program linux "$1" "$root/usr/bin/sunder"
	put_docs linux "$1" "$root/usr/share/doc/sunder"
	put LICENSE "$root/usr/share/doc/sunder/copyright"
	put cmd/cli/completions/sunder.bash "$root/usr/share/bash-completion/completions/sunder"
	put cmd/cli/completions/sunder.zsh "$root/usr/share/zsh/vendor-completions/_sunder"
	put cmd/cli/completions/sunder.fish "$root/usr/share/fish/vendor_completions.d/sunder.fish"
	local size
	size=$(find "$root" -type f -printf '%s\n' | awk '{ bytes += $1 } END { print int(bytes / 1024) + 1 }')
	mkdir "$root/DEBIAN"
	# To dpkg, only a tilde puts a pre-release before its release.
	cat >"$root/DEBIAN/control" <<-EOF
		Package: sunder
		Version: ${version//-/\~}
		Architecture: $1
		Maintainer: The sunder project
		Installed-Size: $size
		Recommends: ca-certificates
		Suggests: golang-go, docker.io | docker-ce
		Section: devel
		Priority: optional
		Homepage: https://$module
		Description: fault injection for distributed systems
		 sunder starts a real cluster, breaks it by a written plan, and checks what
		 its clients saw and what its nodes believe about each other.
	EOF
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "$work/dist/sunder_${version}_$1.deb" >/dev/null
}

# image writes what docker load reads, so it takes no engine and no registry. It
# holds this machine's Go, with which sunder builds servers.
image() {
	local root=$work/image-root out=$work/image layer config
	put_program linux "$1" "$root/usr/bin/sunder"
	put_docs linux "$1" "$root/usr/share/doc/sunder"
	put "$certificates" "$root/etc/ssl/certs/ca-certificates.crt"
	mkdir -p "$root/usr/local/go" "$out"
	tar -c -C "$(go env GOROOT)" --dereference --exclude=testdata --exclude='*_test.go' --exclude=src/cmd \
		VERSION go.env bin/go lib pkg/include pkg/tool src | tar -x -C "$root/usr/local/go"
	chmod -R u=rwX,go=rX "$root"
	# Any --user may write to these.
	mkdir -m 1777 "$root/tmp" "$root/cache" "$root/work"
	pack -C "$root" . >"$out/layer.tar"
	layer=$(sha256sum <"$out/layer.tar" | cut -d' ' -f1)
	cat >"$work/config" <<-EOF
		{"os": "linux", "architecture": "$1", "created": "$(date -d "@$SOURCE_DATE_EPOCH" +%FT%TZ)",
		"rootfs": {"type": "layers", "diff_ids": ["sha256:$layer"]},
		"config": {"Entrypoint": ["/usr/bin/sunder"], "WorkingDir": "/work",
		"Env": ["PATH=/usr/bin:/usr/local/go/bin", "HOME=/cache", "XDG_CACHE_HOME=/cache"],
		"Labels": {"org.opencontainers.image.version": "v$version", "org.opencontainers.image.source": "https://$module"}}}
	EOF
	config=$(sha256sum <"$work/config" | cut -d' ' -f1).json
	put "$work/config" "$out/$config"
	echo "[{\"Config\": \"$config\", \"RepoTags\": [\"sunder:${version//+/-}\"], \"Layers\": [\"layer.tar\"]}]" >"$out/manifest.json"
	pack -C "$out" manifest.json "$config" layer.tar | gzip -n >"$work/dist/sunder_${version}_image_$1.tar.gz"
}

for platform in $platforms; do
	os=${platform%/*} arch=${platform#*/}
	echo "dist: sunder $version for $platform" >&2
	archive "$os" "$arch"
	if [[ $os == linux ]]; then
		deb "$arch"
	fi
	if [[ $platform == linux/$(go env GOHOSTARCH) ]]; then
		image "$arch"
	fi
done
(cd "$work/dist" && sha256sum sunder_* >SHA256SUMS)
rm -rf dist
mv "$work/dist" dist
cat dist/SHA256SUMS
