# Writes original.cc, the first Csmith program of a suitable size from Csmith's seed $1 on, and runs it natively.
# Prints its checksum, or nothing if its loops run for too long. csmith.rs sources this after prelude.sh.

size_limits=(
  --max-funcs 5 --max-block-size 4 --max-block-depth 3 --max-expr-complexity 5
  --max-array-dim 2 --max-array-len-per-dim 4 --max-struct-fields 4
)
dialect=(
  --lang-cpp --concise --no-argc --no-hash-value-printf
  # A jump could cross from one kernel's statements to another's.
  --no-jumps
  # GPUs fault on a packed field's address.
  --no-packed-struct
  # For OpenMP, clang rejects some static variables with bit-fields.
  --no-bitfields
  # These mean something else in C++.
  --no-unions --no-volatiles --no-const-struct-union-fields
)

# Most programs are too small.
for ((seed = $1; ; seed++)); do
  csmith --seed "$seed" "${size_limits[@]}" "${dialect[@]}" >original.cc
  bytes=$(wc -c <original.cc)
  if ((5000 <= bytes && bytes < 20000)); then
    break
  fi
done

g++ -w -Wno-narrowing -DLOOP_TURNS=3000 -I"$FIXTURES/generated" original.cc -o plain
./plain
