// Makes interprocedural register allocation (IPRA) work across pieces: the smaller modules into which offlink cuts a
// large one, and which it compiles callees first.
//
// The backend compiles callees first, and records in a mask which registers each callee preserves. A caller then keeps
// values in those registers across the call. A local function whose callers are all sure to know its mask saves no
// callee-saved register at all. So a piece exports the mask of each function that later pieces call, and those pieces
// import the mask for their declaration of the function.

#include "codegen.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Base64.h"

using namespace llvm;

namespace {

constexpr char masksKey[] = "register_masks";

// The state of the two passes, which call `beginFunction` and `endFunction` on each function in turn.
class RegisterMasks {
  PieceInterface &interface;
  RegisterUsagePass &usage;
  bool hasImported = false;
  // The backend records the mask only of a function that has a use. An exported function may have no use in its own
  // piece, so this call, which is in no function, gives it one.
  unique_value dummyCall;

  // Gives the backend the imported mask of each declaration in `module`. The backend keys masks by the address of a
  // function, and earlier passes may still replace functions, so the import must wait until the first machine function
  // exists.
  void importMasks(Module &module) {
    const json::Object &masks = *interface.imports.getObject(masksKey);
    for (Function &callee : module) {
      if (!callee.isDeclaration())
        continue;
      if (std::optional<StringRef> encoded = masks.getString(callee.getName())) {
        std::vector<char> bytes;
        cantFail(decodeBase64(*encoded, bytes));
        std::vector<uint32_t> mask(bytes.size() / sizeof(uint32_t));
        std::memcpy(mask.data(), bytes.data(), bytes.size());
        registerUsage(usage).storeUpdateRegUsageInfo(callee, mask);
      } else if (callee.hasFnAttribute(noCalleeSavesAttribute)) {
        module.getContext().emitError("the registers that `" + callee.getName() + "` overwrites are not known");
      }
    }
  }

public:
  RegisterMasks(PieceInterface &interface, RegisterUsagePass &usage) : interface(interface), usage(usage) {
    interface.exports[masksKey] = json::Object();
  }

  // Makes an exported function look as it did in the whole module, until `endFunction`: the function gets a caller. If
  // it is to save no callee-saved register, it also gets local linkage, which the backend requires for that.
  void beginFunction(Function &function) {
    if (!hasImported) {
      hasImported = true;
      importMasks(*function.getParent());
    }
    if (!interface.exportedFunctions.contains(function.getName()))
      return;

    SmallVector<Value *> arguments;
    for (Argument &parameter : function.args())
      arguments.push_back(PoisonValue::get(parameter.getType()));
    dummyCall.reset(CallInst::Create(&function, arguments));
    if (function.hasFnAttribute(noCalleeSavesAttribute))
      function.setLinkage(GlobalValue::InternalLinkage);
  }

  // Undoes `beginFunction`, and exports the mask that the backend has recorded for an exported function.
  void endFunction(Function &function) {
    if (!interface.exportedFunctions.contains(function.getName()))
      return;

    dummyCall.reset();
    if (function.hasFnAttribute(noCalleeSavesAttribute)) {
      function.setLinkage(GlobalValue::ExternalLinkage);
      function.setVisibility(GlobalValue::HiddenVisibility);
    }

    // A later link may replace a definition that is not exact. The callers of such a function rely on the calling
    // convention alone, so its mask is not exported.
    ArrayRef<uint32_t> mask = registerUsage(usage).getRegUsageInfo(function);
    if (function.isDefinitionExact() && !mask.empty()) {
      StringRef bytes(reinterpret_cast<const char *>(mask.data()), mask.size() * sizeof(uint32_t));
      (*interface.exports.getObject(masksKey))[function.getName().str()] = encodeBase64(bytes);
    }
  }
};

} // namespace

PassPair createRegisterMaskPasses(PieceInterface &interface, RegisterUsagePass &usage) {
  auto masks = std::make_shared<RegisterMasks>(interface, usage);
  auto begin = [=](MachineFunction &function) { masks->beginFunction(function.getFunction()); };
  auto end = [=](MachineFunction &function) { masks->endFunction(function.getFunction()); };
  return {createCallbackPass("Import register masks", begin), createCallbackPass("Export register masks", end)};
}
