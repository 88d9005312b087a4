// Breaks the cycles among the initializers of variables. `variable_cycles.rs` says why.

#include "../../shim.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/ValueMapper.h"

using namespace llvm;

namespace {

// Returns the variables that the initializer of `variable` names.
SmallVector<GlobalVariable *> findReferences(GlobalVariable &variable) {
  SmallVector<GlobalVariable *> references;
  SetVector<Constant *> constants;
  if (variable.hasInitializer())
    constants.insert(variable.getInitializer());
  for (size_t next = 0; next < constants.size(); next++) {
    Constant *constant = constants[next];
    if (auto *other = dyn_cast<GlobalVariable>(constant))
      references.push_back(other);
    else if (!isa<GlobalValue>(constant))
      for (Value *operand : constant->operands())
        if (auto *inner = dyn_cast<Constant>(operand))
          constants.insert(inner);
  }
  return references;
}

// Returns the variables at which a depth-first search closes a cycle. Each cycle has at least one of them.
SetVector<GlobalVariable *> findCycleEntries(Module &module) {
  SetVector<GlobalVariable *> entries;
  SmallPtrSet<GlobalVariable *, 32> seen, onPath;
  SmallVector<std::pair<GlobalVariable *, SmallVector<GlobalVariable *>>> path;
  auto enter = [&](GlobalVariable *variable) {
    if (onPath.contains(variable))
      entries.insert(variable);
    if (seen.insert(variable).second) {
      onPath.insert(variable);
      path.emplace_back(variable, findReferences(*variable));
    }
  };
  for (GlobalVariable &root : module.globals()) {
    enter(&root);
    while (!path.empty()) {
      if (path.back().second.empty())
        onPath.erase(path.pop_back_val().first);
      else
        enter(path.back().second.pop_back_val());
    }
  }
  return entries;
}

// Returns a suffix that tells the names of `module` from those of the image's other objects, which define other
// symbols.
std::string makeUniqueSuffix(const Module &module) {
  std::string names;
  for (const GlobalValue &symbol : module.global_values())
    if (!symbol.isDeclaration() && !symbol.hasLocalLinkage())
      names += symbol.getName().str() + " ";
  return "$" + utohexstr(xxh3_64bits(names));
}

} // namespace

// Makes the initializers name a placeholder in place of one variable of each cycle. Appends the names of those
// variables to `out`, each with a NUL after it.
extern "C" void OfflinkBreakVariableCycles(LLVMModuleRef reference, const Text *placeholderSuffix, void *out) {
  Module &module = *unwrap(reference);
  SetVector<GlobalVariable *> entries = findCycleEntries(module);
  if (entries.empty())
    return;

  std::string suffix = makeUniqueSuffix(module);
  ValueToValueMapTy placeholders;
  for (GlobalVariable *variable : entries) {
    // ptxas lets only a global symbol be declared before its definition.
    if (variable->hasLocalLinkage()) {
      std::string name = "cycle_" + variable->getName().str();
      std::replace_if(name.begin(), name.end(), [](char c) { return !isAlnum(c); }, '_');
      name += suffix;
      while (module.getNamedValue(name))
        name += '_';
      variable->setName(name);
      variable->setLinkage(GlobalValue::ExternalLinkage);
    }
    placeholders[variable] =
        new GlobalVariable(module, variable->getValueType(), variable->isConstant(), GlobalValue::ExternalLinkage,
                           nullptr, variable->getName() + placeholderSuffix->ref(), nullptr,
                           variable->getThreadLocalMode(), variable->getAddressSpace());
    append(out, variable->getName().str() + '\0');
  }

  for (GlobalVariable &variable : module.globals())
    if (variable.hasInitializer() && !variable.hasAppendingLinkage())
      variable.setInitializer(MapValue(variable.getInitializer(), placeholders));
}
