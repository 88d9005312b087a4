// What LLVM's C API lacks for reading and writing bitcode, and for queries on a module and its global values.

#include "indirect_calls.h"
#include "shim.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/Bitcode/LLVMBitCodes.h"
#include "llvm/Bitstream/BitstreamReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

extern "C" {

// Appends the producer string of `bitcode` to `out`. On failure, appends the reason instead and returns false.
bool OfflinkProducer(const Text *bitcode, void *out) {
  auto producer = getBitcodeProducerString(MemoryBufferRef(bitcode->ref(), ""));
  if (!producer)
    return succeeded(producer.takeError(), out);
  append(out, *producer);
  return true;
}

// Returns how many bytes of `bitcode` are the bodies of its functions. For damaged bitcode the result means nothing.
size_t OfflinkBytesOfBodies(const Text *bitcode) {
  constexpr unsigned magicBits = 32;
  BitstreamCursor stream(bitcode->ref());
  Error error = stream.JumpToBit(magicBits);
  uint64_t bits = 0;
  bool isInModule = false;
  while (!error) {
    BitstreamEntry entry;
    if ((error = stream.advance().moveInto(entry)) || entry.Kind == BitstreamEntry::EndBlock ||
        entry.Kind == BitstreamEntry::Error)
      break;

    uint64_t start = stream.GetCurrentBitNo();
    if (entry.Kind == BitstreamEntry::Record) {
      error = stream.skipRecord(entry.ID).takeError();
    } else if (entry.ID == bitc::MODULE_BLOCK_ID && !isInModule) {
      isInModule = true;
      error = stream.EnterSubBlock(entry.ID);
    } else if (!(error = stream.SkipBlock()) && entry.ID == bitc::FUNCTION_BLOCK_ID) {
      bits += stream.GetCurrentBitNo() - start;
    }
  }
  consumeError(std::move(error));
  return bits / CHAR_BIT;
}

// Returns a module that borrows `bitcode`, and reads function bodies and metadata only when they are materialized.
// On failure, appends the reason to `message` and returns null.
LLVMModuleRef OfflinkLoadLazily(LLVMContextRef context, const Text *bitcode, void *message) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode->ref(), ""), *unwrap(context),
                                     /*ShouldLazyLoadMetadata=*/true);
  if (module)
    return wrap(module->release());
  succeeded(module.takeError(), message);
  return nullptr;
}

bool OfflinkMaterializeAll(LLVMModuleRef module, void *message) {
  return succeeded(unwrap(module)->materializeAll(), message);
}

bool OfflinkMaterializeMetadata(LLVMModuleRef module, void *message) {
  return succeeded(unwrap(module)->materializeMetadata(), message);
}

bool OfflinkIsMaterialized(LLVMModuleRef module) { return unwrap(module)->isMaterialized(); }

bool OfflinkMaterializeBody(LLVMValueRef global, void *message) {
  return succeeded(unwrap<GlobalValue>(global)->materialize(), message);
}

// Returns whether the verifier accepts `module`. Unlike LLVMVerifyModule, it allows broken debug information, which
// LLVM strips when it has read a whole module.
bool OfflinkVerifyCode(LLVMModuleRef module, void *message) {
  std::string text;
  raw_string_ostream stream(text);
  bool brokenDebugInfo = false;
  bool broken = verifyModule(*unwrap(module), &stream, &brokenDebugInfo);
  append(message, text);
  return !broken;
}

// Appends the module's bitcode to `out`. Unlike LLVMWriteBitcodeToMemoryBuffer, it spends no time on the symbol table
// (irsymtab) that other linkers read.
void OfflinkWriteBareBitcode(LLVMModuleRef module, void *out) {
  SmallVector<char, 0> bytes;
  BitcodeWriter writer(bytes);
  writer.writeModule(*unwrap(module));
  writer.writeStrtab();
  append(out, {bytes.data(), bytes.size()});
}

// Appends the name of the comdat of `global` to `out`. Appends nothing if `global` has no comdat, or a `nodeduplicate`
// one.
void OfflinkComdatName(LLVMValueRef global, void *out) {
  const Comdat *comdat = unwrap<GlobalValue>(global)->getComdat();
  if (comdat && comdat->getSelectionKind() != Comdat::NoDeduplicate)
    append(out, comdat->getName());
}

// Returns whether a variable or a function has the string attribute `name`, and appends the attribute's value to `out`.
// For a function, a `parameter` that is not negative asks for the attribute of that parameter.
bool OfflinkStringAttribute(LLVMValueRef global, int parameter, const Text *name, void *out) {
  Attribute attribute;
  if (auto *variable = dyn_cast<GlobalVariable>(unwrap(global))) {
    attribute = variable->getAttribute(name->ref());
  } else if (auto *function = dyn_cast<Function>(unwrap(global))) {
    if (parameter < 0)
      attribute = function->getFnAttribute(name->ref());
    else
      attribute = function->getAttributes().getParamAttr(parameter, name->ref());
  }

  if (!attribute.isValid())
    return false;
  append(out, attribute.getValueAsString());
  return true;
}

// Returns the metadata node that is attached to a global object as `!kind`, wrapped as a value, or null.
LLVMValueRef OfflinkAttachment(LLVMValueRef global, const Text *kind) {
  auto *object = dyn_cast<GlobalObject>(unwrap(global));
  if (!object)
    return nullptr;
  MDNode *node = object->getMetadata(kind->ref());
  if (!node)
    return nullptr;
  return wrap(MetadataAsValue::get(object->getContext(), node));
}

// Returns what a load of `type` would read at the byte `offset` in `constant`, or null if LLVM cannot fold that load.
LLVMValueRef OfflinkConstantAt(LLVMModuleRef module, LLVMValueRef constant, LLVMTypeRef type, uint64_t offset) {
  const DataLayout &layout = unwrap(module)->getDataLayout();
  return wrap(ConstantFoldLoadFromConst(unwrap<Constant>(constant), unwrap(type), APInt(64, offset), layout));
}

bool OfflinkHasAddressTaken(LLVMValueRef function) { return isAddressTaken(*unwrap<Function>(function)); }
}
