# An object for an older GPU is left out of a newer image if ptxas rejects its code, and not if ptxas fails otherwise.

echo 'KERNEL common(int *p) { *p = 1; }' >main.cu
echo 'KERNEL portable(int *p) { *p = 2; }' >portable.cu
echo 'KERNEL marked(int *p) { asm volatile("// only for sm_75"); }' >marked.cu
ARCH=sm_75,sm_80 cudacc main.cu
ARCH=sm_75 cudacc portable.cu marked.cu

# This ptxas does what FAULT says when it gets the marked kernel for sm_80.
mkdir -p toolkit/bin
ln -s "$CUDA_PATH/bin/nvlink" "$CUDA_PATH/bin/fatbinary" toolkit/bin
cat >toolkit/bin/ptxas <<END
#!/usr/bin/env bash
for argument; do
  if [[ -f \$argument ]] && grep -q '^.target sm_80' "\$argument" && grep -q 'only for sm_75' "\$argument"; then
    case \$FAULT in
      instruction) sed -i 's|// only for sm_75|no_such_instruction;|' "\$argument" ;;
      memory)
        echo "ptxas info    : Compiling entry function 'marked' for 'sm_80'" >&2
        echo 'ptxas fatal   : Memory allocation failure' >&2
        exit 255
        ;;
      kill) kill -KILL \$\$ ;;
    esac
  fi
done
exec "$CUDA_PATH/bin/ptxas" "\$@"
END
chmod +x toolkit/bin/ptxas
PATH=$PWD/toolkit/bin:$PATH
link=(gpulink -shared --cuda-path="$PWD/toolkit" -Wno-unused-command-line-argument main.o portable.o marked.o -o app)

for fault in memory kill; do
  FAULT=$fault expect_error "${link[@]}"
  expect_has 'ptxas failed'
done

for fallback in off on; do
  FAULT=instruction OFFLINK_FLAGS=--offlink-fallback=$fallback run "${link[@]}"
  expect_has "marked.o: the image for sm_80 lacks \`marked\`" 'does not link with it: ptxas failed' no_such_instruction
  expect_equal "$(kernels_of app)" $'sm_80: common portable\nsm_75: common marked portable'
done
