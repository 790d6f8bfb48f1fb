#!/usr/bin/env bash
# Builds both images into FOLDER with neither a Docker engine nor an image registry, for
# image_check.py. Needs root, buildah and debootstrap.
set -euo pipefail
folder=$(realpath --canonicalize-missing "${1:?usage: build_images.sh FOLDER}")
cd "$(dirname "$0")/../.."
buildah=(buildah --storage-driver vfs --root "$folder/storage" --runroot "$folder/run")

# The Debian and the Python of the Dockerfile's default base.
if [ ! -x "$folder/debian/usr/bin/python3" ]; then
  debootstrap --variant=minbase --include=python3-venv,ca-certificates trixie "$folder/debian"
fi
base=$("${buildah[@]}" from scratch)
"${buildah[@]}" add "$base" "$folder/debian" /
"${buildah[@]}" config --env PATH=/usr/local/bin:/usr/sbin:/usr/bin "$base"
"${buildah[@]}" commit --rm "$base" localhost/base

options=(--isolation chroot --format docker --build-arg BASE_IMAGE=localhost/base)
if [ -n "${PIP_CERT:-}" ]; then
  printf '[global]\ncert = /run/secrets/ca\n' >"$folder/pip.conf"
  options+=(--secret "id=pip,src=$folder/pip.conf" --secret "id=ca,src=$PIP_CERT")
fi
for target in service trainer; do
  "${buildah[@]}" build "${options[@]}" --target "$target" --tag "localhost/$target" .
done
