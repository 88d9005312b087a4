// Takes 4,000 bytes of stack when `x` is 5. LLVM 19 accepts an alloca outside the entry block only if its size is constant.
NOINLINE long grow(long x) {
  if (x > 99)
    return 0;
  volatile unsigned *words = (unsigned *)__builtin_alloca_with_align(__clang_major__ > 19 ? x * 800 : 4000, 512);
  words[0] = words[999] = x;
  return words[0] + words[999] + (unsigned long)words % 64;
}
