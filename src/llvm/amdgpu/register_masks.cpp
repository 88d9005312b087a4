// Carries interprocedural register allocation (IPRA) across the pieces of a module.
//
// The backend compiles callees first and notes which registers each leaves alone. A caller then keeps values in those.
// A local function whose callers all have that mask saves no callee-saved register at all.

#include "codegen.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/Base64.h"

using namespace llvm;

namespace {

constexpr char masksKey[] = "register_masks";

class RegisterMasks {
  PieceInterface &crossings;
  RegisterUsagePass &usage;
  bool hasImported = false;
  // The backend notes the mask only of a function that has a use. This call is in no function, and is that use.
  unique_value outsideCall;

  // The masks are filed by the address of each function. Earlier passes may still replace functions, so this waits for
  // the first machine function.
  void importMasks(Module &module) {
    const json::Object &masks = *crossings.imports.getObject(masksKey);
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
  RegisterMasks(PieceInterface &crossings, RegisterUsagePass &usage) : crossings(crossings), usage(usage) {
    crossings.exports[masksKey] = json::Object();
  }

  // Until `end`, an entry of the piece looks as it did in the whole module.
  void begin(Function &function) {
    if (!std::exchange(hasImported, true))
      importMasks(*function.getParent());
    if (!crossings.entries.contains(function.getName()))
      return;
    SmallVector<Value *> arguments;
    for (Argument &parameter : function.args())
      arguments.push_back(PoisonValue::get(parameter.getType()));
    outsideCall.reset(CallInst::Create(&function, arguments));
    if (function.hasFnAttribute(noCalleeSavesAttribute))
      function.setLinkage(GlobalValue::InternalLinkage);
  }

  void end(Function &function) {
    if (!crossings.entries.contains(function.getName()))
      return;
    outsideCall.reset();
    if (function.hasFnAttribute(noCalleeSavesAttribute)) {
      function.setLinkage(GlobalValue::ExternalLinkage);
      function.setVisibility(GlobalValue::HiddenVisibility);
    }
    // The callers of a function that a later link may replace rely on the calling convention alone.
    ArrayRef<uint32_t> mask = registerUsage(usage).getRegUsageInfo(function);
    if (function.isDefinitionExact() && !mask.empty()) {
      StringRef bytes(reinterpret_cast<const char *>(mask.data()), mask.size() * sizeof(uint32_t));
      (*crossings.exports.getObject(masksKey))[function.getName().str()] = encodeBase64(bytes);
    }
  }
};

} // namespace

PassPair carryRegisterMasks(PieceInterface &crossings, RegisterUsagePass &usage) {
  auto masks = std::make_shared<RegisterMasks>(crossings, usage);
  return {createMachineStep("Import register masks", [=](MachineFunction &code) { masks->begin(code.getFunction()); }),
          createMachineStep("Export register masks", [=](MachineFunction &code) { masks->end(code.getFunction()); })};
}
