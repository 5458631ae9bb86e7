#!/usr/bin/env bash
# unpack.sh FOLDER PACKAGE...: unpacks Debian's arm64 packages, with all that they need, into
# FOLDER/root. It needs no root, and leaves the system's own package lists alone. It exits 77 if
# they cannot be fetched.
set -euo pipefail
folder=$(realpath -m "$1")
shift
mkdir -p "$folder"/{root,apt/lists/partial,apt/archives/partial,apt/unpacked}
touch "$folder/apt/status"
apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
    -o "Dir::State=$folder/apt" -o "Dir::State::status=$folder/apt/status"
    -o "Dir::Cache=$folder/apt" -o "APT::Sandbox::User=$(id -un)")

if ! "${apt[@]}" install --simulate "$@" &>/dev/null; then
    "${apt[@]}" update || echo "apt-get update failed; trying the lists that came" >&2
fi
"${apt[@]}" install --download-only --yes --no-install-recommends "$@" || exit 77

for name in bin lib sbin; do
    mkdir -p "$folder/root/usr/$name"
    ln -sfn "usr/$name" "$folder/root/$name"
done
for package in "$folder"/apt/archives/*.deb; do
    stamp=$folder/apt/unpacked/$(basename "$package")
    [ -e "$stamp" ] || dpkg-deb --fsys-tarfile "$package" |
        tar -x -C "$folder/root" --keep-directory-symlink --exclude=./usr/share/{doc,locale,man}
    touch "$stamp"
done
# An absolute link would lead out of the folder.
find "$folder/root/usr/lib" -type l -lname '/*' -printf '%l\0%p\0' |
    while IFS= read -rd '' target && IFS= read -rd '' link; do
        ln -sfnr "$folder/root$target" "$link"
    done
