# `offlink doctor` fails with the output of a broken tool, and still tries the other targets.

mkdir -p broken/bin
ln -s "$CUDA_PATH"/{include,nvvm,lib64} broken
ln -s "$CUDA_PATH/bin/ptxas" broken/bin
cat >broken/bin/nvlink <<'EOF'
#!/bin/sh
echo out of order
exit 1
EOF
chmod +x broken/bin/nvlink

expect_status 1 offlink doctor --cuda-path broken
# The columns are aligned with spaces.
OUTPUT=$(tr -s ' ' <<<"$OUTPUT")
expect_has 'CUDA for sm_80 FAILED' 'out of order' 'HIP for gfx90a linked'
