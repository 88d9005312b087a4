# apt installs the package of scripts/make-deb in a fresh root of this machine's Debian release, which has no Rust.
# There it links a program that runs, and has its manual and its completions. Removing it leaves no file.
# REQUIRES: llvm22

# Compressing a debug build would take longer than the rest of the script.
package=$(DPKG_DEB_COMPRESSOR_TYPE=none "$ROOT/scripts/make-deb" -o . --program "$OFFLINK" "$V")
mkdir files
mv "$package" files/offlink.deb
cp "$SUPPORT/use_package.sh" "$FIXTURES/runtime/gpu.h" files

# The root takes Debian's packages from where this machine does. mmdebstrap reads none of this machine's apt settings.
# shellcheck disable=SC2016 # apt expands the fields.
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' >sources.list
apt-config dump | sed -n '/^Acquire::Check-/p' >apt.conf
release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)

# shellcheck disable=SC2016 # mmdebstrap gives its hook the root as $1.
run mmdebstrap --variant=apt --aptopt=./apt.conf --dpkgopt=force-unsafe-io --customize-hook='copy-in files /' \
  --customize-hook='chroot "$1" env -i V='"$V"' PATH=/usr/sbin:/usr/bin bash /files/use_package.sh' \
  "$release" /dev/null - <sources.list
expect_has 'the package works'
