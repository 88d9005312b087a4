# A link that works under some limit on processes also works under any higher one, with the same output.

# shellcheck source=llvm-tests/inputs/support/limits.sh
source "$SUPPORT/limits.sh"
link_four_kernels
cp "$OFFLINK" copy
chmod -R a+rwX .

# Root has no such limit. In a user namespace of their own, a user's other processes do not count against it.
if ((EUID == 0)); then
  as_other_user=(setpriv --reuid=54322 --regid=54322 --clear-groups)
else
  as_other_user=(unshare --user)
fi

link_within_processes() {
  "${as_other_user[@]}" prlimit --nproc="$1" ./copy "${LINK_ARGUMENTS[@]}" -o image
}
expect_success_from_some_limit_on link_within_processes {1..14} 24 52 76 250
