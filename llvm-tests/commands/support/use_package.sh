# Installs /files/offlink.deb, which is for LLVM $V, uses it as root and as another user, and removes it. Runs in a fresh
# root of Debian. Each command is printed, so the last one printed is the one that failed.
set -euxo pipefail
export DEBIAN_FRONTEND=noninteractive
cd /files

files_of_offlink() {
  find / -xdev -path /files -prune -o -name '*offlink*' -print | sort
}

# The package's own dependencies must be enough to compile and link device code.
apt-get install -y -qq --no-install-recommends ./offlink.deb
installed=$(files_of_offlink)
test -z "$(type -P cargo rustc)"
prefix=$(offlink prefix)
test "$prefix" = "/usr/lib/offlink/llvm-$V"
test -s "$prefix/offlink.cmake"

echo 'KERNEL k(int *p) { *p = 1; }' >k.hip
"clang-$V" -x hip -O2 -nogpuinc -nogpulib -fgpu-rdc --offload-new-driver --offload-arch=gfx90a -include gpu.h -c k.hip
offlink link k.o --arch gfx90a --cache off -o image
[[ $(offlink inspect --json image) == *'"symbol": "k"'* ]]

# Indexing all manual pages would take many seconds.
debconf-set-selections <<<'man-db man-db/auto-update boolean false'
apt-get install -y -qq --no-install-recommends man-db bash-completion "libomp-$V-dev" "liboffload-$V-dev"

cat >sum.c <<'END'
#include <omp.h>
#include <stdio.h>
int main(void) {
  int sum = 0, on_host = 1;
#pragma omp target teams distribute reduction(+ : sum) map(from : on_host)
  for (int i = 1; i <= 100; i++) {
    sum += i;
    if (i == 1) on_host = omp_is_initial_device();
  }
  printf("sum %d, on host %d\n", sum, on_host);
}
END
useradd --create-home --home-dir /files/home user
as_user() { setpriv --reuid=user --regid=user --clear-groups env --chdir=/files/home HOME=/files/home "$@"; }
test "$(as_user offlink prefix)" = "$prefix"
printed=$(as_user "clang-$V" -O2 -fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -foffload-lto -B"$prefix" ../sum.c \
  -Wl,--offlink-stats,-rpath,"/usr/lib/llvm-$V/lib" -o sum 2>&1)
[[ $printed == *'offlink: slices: '* ]]
test "$(as_user OMP_TARGET_OFFLOAD=mandatory ./sum)" = 'sum 5050, on host 0'

[[ $(man offlink) == *'offlink-doctor(1)'* ]]
[[ $(man offlink-wrap) == *--offlink-reproduce* ]]
# bash-completion must find the file by itself.
printed=$(bash -c 'source /usr/share/bash-completion/bash_completion; __load_completion offlink; complete -p offlink')
[[ $printed == *_offlink* ]]
grep -q '^#compdef offlink' /usr/share/zsh/vendor-completions/_offlink
grep -q '^complete -c offlink' /usr/share/fish/vendor_completions.d/offlink.fish

# Using offlink has neither added a file to the system nor changed one.
test "$(files_of_offlink)" = "$installed"
test -z "$(dpkg --verify "offlink-$V")"

# A copy of the program is not the one that the package's prefix selects.
mkdir /usr/copy
cp "/usr/bin/offlink-$V" /usr/copy/offlink
test "$(realpath "$(/usr/copy/offlink prefix)/clang-linker-wrapper")" = /usr/copy/offlink
rm -r /usr/copy

apt-get purge -y -qq "offlink-$V"
test -z "$(files_of_offlink)"

echo 'the package works'
