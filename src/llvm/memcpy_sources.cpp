// Instruction selection turns a short `memcpy` from a constant into stores of the constant's bytes, if it sees those.
// A piece only declares the constants that it shares with other pieces. So before a module is cut, each such `memcpy`
// gets a private copy of the bytes that it reads, which then goes to its piece. No program can see that copy's address.

#include "shim.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace {

// Both GPU backends turn a longer copy into a loop before instruction selection.
constexpr uint64_t longestUnrolledCopy = 1024;
// Global memory, on both. NVIDIA's constant memory is too small for copies.
constexpr unsigned globalAddressSpace = 1;

void giveOwnSource(MemTransferInst &copy) {
  auto *length = dyn_cast<ConstantInt>(copy.getLength());
  ConstantDataArraySlice source;
  if (!length || length->getZExtValue() > longestUnrolledCopy || copy.isVolatile() ||
      !getConstantDataArrayInfo(copy.getSource(), source, /*ElementSize=*/8) || source.Length < length->getZExtValue())
    return;
  SmallVector<uint8_t> bytes;
  for (uint64_t at = 0; at < length->getZExtValue(); ++at)
    bytes.push_back(source[at]);
  Constant *value = ConstantDataArray::get(copy.getContext(), bytes);
  auto *own = new GlobalVariable(*copy.getModule(), value->getType(), /*isConstant=*/true, GlobalValue::PrivateLinkage,
                                 value, "", nullptr, GlobalValue::NotThreadLocal, globalAddressSpace);
  own->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
  own->setAlignment(copy.getSourceAlign().valueOrOne());
  IRBuilder<>(&copy).CreateMemCpy(copy.getRawDest(), copy.getDestAlign(), own, own->getAlign(), length);
  copy.eraseFromParent();
}

} // namespace

extern "C" void OfflinkCopyMemcpySources(LLVMModuleRef module) {
  for (Function &function : *unwrap(module))
    for (Instruction &instruction : make_early_inc_range(instructions(function)))
      if (auto *copy = dyn_cast<MemTransferInst>(&instruction))
        giveOwnSource(*copy);
}
