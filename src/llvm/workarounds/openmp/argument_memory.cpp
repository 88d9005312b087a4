// Keeps `openmp-opt` from deleting a call that writes to a global variable.
//
// Where all callers of a function pass the same global, the pass puts that global in the argument's place. The function
// then writes to the global directly, but keeps its `memory(argmem)` attribute, which says that it accesses only memory
// that its arguments point at. The pass trusts the attribute, finds the argument unused, and deletes the call. That is
// common in offlink, which optimizes a program in slices (modules of a few kernels each), and within one slice a
// function has few callers. So before each run of the pass, the attributes are widened to all memory.

#include "../pass_hooks.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/IR/InstrTypes.h"

using namespace llvm;

namespace {

// Returns effects that allow on any memory what `effects` allow on the memory behind arguments.
MemoryEffects widened(MemoryEffects effects) {
  return effects | MemoryEffects(effects.getModRef(IRMemLocation::ArgMem));
}

// Widens the `memory` attribute of the definition `function`, and the `memory` attributes of the calls that use
// `function`.
void widenEffects(Function &function) {
  if (function.isDeclaration())
    return;
  if (function.hasFnAttribute(Attribute::Memory))
    function.setMemoryEffects(widened(function.getMemoryEffects()));
  for (User *user : function.users())
    if (auto *call = dyn_cast<CallBase>(user); call && call->getAttributes().hasFnAttr(Attribute::Memory))
      call->setMemoryEffects(widened(call->getAttributes().getMemoryEffects()));
}

// Widens the effects of each function of `unit`, which is what a pass runs on: a module or an SCC of the call graph.
void widenEffectsIn(Any unit) {
  // Instrumentation is handed const pointers, to objects that are ours and not const.
  if (const auto *module = any_cast<const Module *>(&unit))
    for (const Function &function : **module)
      widenEffects(const_cast<Function &>(function));
  if (const auto *component = any_cast<const LazyCallGraph::SCC *>(&unit))
    for (const LazyCallGraph::Node &node : **component)
      widenEffects(node.getFunction());
}

bool isOpenMPOpt(StringRef className) { return className.starts_with("OpenMPOpt"); }

} // namespace

void OpenMPOptHook::install(PassInstrumentationCallbacks &callbacks, StringRef pipeline) {
  // LTO's pipeline has the pass at each level but O0. A user's own pipeline need not have the pass.
  isWaitingForPass = pipeline.starts_with("lto<") && !pipeline.starts_with("lto<O0>");
  callbacks.registerBeforeNonSkippedPassCallback([this](StringRef pass, Any unit) {
    if (!isOpenMPOpt(pass))
      return;
    isWaitingForPass = false;
    widenEffectsIn(unit);
  });
  // An option such as `-opt-bisect-limit` may skip the pass.
  callbacks.registerBeforeSkippedPassCallback([this](StringRef pass, Any) {
    if (isOpenMPOpt(pass))
      isWaitingForPass = false;
  });
}

void OpenMPOptHook::checkThatItRan() const {
  if (isWaitingForPass)
    module.getContext().emitError(
        "offlink did not find `openmp-opt` in LLVM's pipeline, and cannot keep it from deleting calls");
}
