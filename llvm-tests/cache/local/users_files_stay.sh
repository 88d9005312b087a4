# Eviction, the probe of a remote cache and `offlink cache clear` spare the user's files in the cache's directory, even
# those that are named like offlink's own or lie behind a symbolic link.

echo 'define amdgpu_kernel void @k() { ret void }' >k.ll

key=$(printf 'ab%.0s' {1..32})
files=(
  cache/size
  cache/probe
  "cache/ab/$key"
  cache/ab/.tmp0123456789abcdef
  cache/offlink-cache/size
  cache/offlink-cache/ab/.tmp-notes
  "elsewhere/cd${key:2}"
)
mkdir -p cache/ab cache/offlink-cache/ab elsewhere
for file in "${files[@]}"; do
  echo "the user's own file, longer than a checksum" >"$file"
done
ln -s ../../elsewhere cache/offlink-cache/cd
md5sum "${files[@]}" >sums
names_before=$(ls -A cache)

OFFLINK_CACHE_SIZE=1 offlink link k.ll --arch gfx90a -o image
md5sum --quiet -c sums

run offlink cache stats --remote-cache "file://$PWD/cache"
expect_has 'and can be written'

offlink cache clear
md5sum --quiet -c sums
expect_equal "$(ls -A cache)" "$names_before"
