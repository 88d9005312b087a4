# When shared or constant memory overflows, the error names the largest variables there, and no tool's output.

cat >shared.cu <<'EOF'
__shared__ int large[12000], medium[6000], unrelated[14000];
KERNEL k(int *p) { large[p[0]] = medium[p[1]] = 1; p[2] = large[p[3]] + medium[p[4]]; }
EOF
for ARCH in gfx90a sm_80; do
  if [[ $ARCH == gfx* ]]; then hipcc shared.cu; else cudacc shared.cu; fi
  for fallback in off on; do
    expect_error "$OFFLINK" link shared.o --arch "$ARCH" --fallback "$fallback" -o out
    expect_has "kernel \`k\` for $ARCH: it needs 72000 bytes of shared memory, and the limit is " \
      $'>>> 48000 bytes: `large` of shared.o\n>>> 24000 bytes: `medium` of shared.o'
    expect_lacks unrelated ptxas nvlink '<unknown>'
  done
done

echo '__constant__ int first[10000]; KERNEL a(int *p) { *p = first[*p]; }' >first.cu
echo '__constant__ int second[9000]; KERNEL b(int *p) { *p = second[*p]; }' >second.cu
cudacc first.cu second.cu
expect_error offlink link first.o second.o --arch sm_80 -o out
expect_has 'it needs 76000 bytes of constant memory, and the limit is 65536' \
  $'>>> 40000 bytes: `first` of first.o\n>>> 36000 bytes: `second` of second.o'
expect_lacks ptxas nvlink
