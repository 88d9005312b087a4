// What LLVM's C API lacks for changing a module and its global values. `edit.rs` and `symbol_mut.rs` wrap it.

#include "shim.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/GlobalAlias.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

namespace {

// Adds an external declaration called `name`, with the value type and the address space of `original`.
GlobalValue *createDeclarationLike(GlobalValue &original, StringRef name) {
  Module &module = *original.getParent();
  if (auto *type = dyn_cast<FunctionType>(original.getValueType()))
    return Function::Create(type, GlobalValue::ExternalLinkage, original.getAddressSpace(), name, &module);
  return new GlobalVariable(module, original.getValueType(), /*isConstant=*/false, GlobalValue::ExternalLinkage,
                            nullptr, name, nullptr, original.getThreadLocalMode(), original.getAddressSpace());
}

// Replaces the uses of `old`, except in aliases and `blockaddress` constants. Such a use refers to this very
// definition, and not to whichever symbol has its name.
void replaceUsesExceptAliases(GlobalValue &old, Constant *replacement) {
  old.replaceUsesWithIf(replacement, [](Use &use) { return !isa<GlobalAlias, BlockAddress>(use.getUser()); });
}

// Returns whether an operand of `node` is one of `globals`, or a pointer cast of one.
bool refersToAny(const MDNode &node, const SmallPtrSetImpl<const Value *> &globals) {
  for (const MDOperand &operand : node.operands()) {
    auto *constant = mdconst::dyn_extract_or_null<Constant>(operand);
    if (constant && globals.contains(constant->stripPointerCasts()))
      return true;
  }
  return false;
}

// Removes from all named metadata the nodes that refer to one of `globals`. Erasing a global leaves null in such a
// node, which the readers of named metadata such as `spirv.ExecutionMode` do not expect.
void dropNamedMetadataAbout(Module &module, ArrayRef<GlobalValue *> globals) {
  SmallPtrSet<const Value *, 32> dropped(globals.begin(), globals.end());
  for (NamedMDNode &named : module.named_metadata()) {
    SmallVector<MDNode *> nodes(named.operands());
    named.clearOperands();
    for (MDNode *node : nodes)
      if (!refersToAny(*node, dropped))
        named.addOperand(node);
  }
}

// Returns the declarations and local symbols that have no uses, after deleting the dead constants that use any global.
SmallVector<GlobalValue *> findUnusedGlobals(Module &module) {
  SmallVector<GlobalValue *> unused;
  for (GlobalValue &global : module.global_values()) {
    global.removeDeadConstantUsers();
    bool isRemovable = global.isDeclaration() || global.hasLocalLinkage();
    if (isRemovable && global.use_empty())
      unused.push_back(&global);
  }
  return unused;
}

// Repeats for `copy` each node of named metadata whose first operand is `original`, such as a kernel's annotations.
void copyNamedMetadataAbout(Function &original, Function &copy) {
  for (NamedMDNode &named : original.getParent()->named_metadata()) {
    SmallVector<MDNode *> nodes(named.operands());
    for (MDNode *node : nodes) {
      if (node->getNumOperands() == 0 || mdconst::dyn_extract_or_null<Function>(node->getOperand(0)) != &original)
        continue;
      SmallVector<Metadata *> operands(node->operands());
      operands.front() = ValueAsMetadata::get(&copy);
      named.addOperand(MDNode::get(node->getContext(), operands));
    }
  }
}

// Returns a copy of `original` that has taken the name and the linkage of `alias`.
Function *cloneForAlias(GlobalAlias &alias, Function &original) {
  ValueToValueMapTy clonedValues;
  Function *copy = CloneFunction(&original, clonedValues);
  copy->takeName(&alias);
  copy->setLinkage(alias.getLinkage());
  copy->setVisibility(alias.getVisibility());
  copy->setDSOLocal(alias.isDSOLocal());
  copy->setUnnamedAddr(alias.getUnnamedAddr());
  copy->setComdat(original.getComdat());
  // An assembler may refuse two functions whose debug information has the same linkage name.
  if (DISubprogram *subprogram = copy->getSubprogram(); subprogram && subprogram != original.getSubprogram())
    subprogram->replaceLinkageName(MDString::get(copy->getContext(), copy->getName()));
  copyNamedMetadataAbout(original, *copy);
  return copy;
}

} // namespace

extern "C" {

// Turns the definition `global` into an external declaration, and returns the declaration. An alias or an ifunc cannot
// become a declaration, so it is replaced with a new declaration and erased.
LLVMValueRef OfflinkDropDefinition(LLVMValueRef global) {
  auto *old = unwrap<GlobalValue>(global);
  GlobalValue *declaration = old;
  if (auto *function = dyn_cast<Function>(old)) {
    function->deleteBody();
    function->clearMetadata();
  } else if (auto *variable = dyn_cast<GlobalVariable>(old)) {
    variable->setInitializer(nullptr);
    variable->clearMetadata();
    variable->setSection("");
  } else {
    declaration = createDeclarationLike(*old, "");
    declaration->takeName(old);
    old->replaceAllUsesWith(declaration);
    old->eraseFromParent();
  }
  declaration->setLinkage(GlobalValue::ExternalLinkage);
  return wrap(declaration);
}

// Gives the name and the uses of `global` to a new declaration. The definition stays, private and unnamed, for the
// aliases that refer to it.
void OfflinkKeepOnlyForAliases(LLVMValueRef global) {
  auto *definition = unwrap<GlobalValue>(global);
  GlobalValue *declaration = createDeclarationLike(*definition, "");
  declaration->takeName(definition);
  replaceUsesExceptAliases(*definition, declaration);
  definition->setLinkage(GlobalValue::PrivateLinkage);
}

// Makes the uses of `global` refer to the external symbol `name`, which is declared if the module has none. A local
// symbol of that name is renamed out of the way.
void OfflinkRedirect(LLVMValueRef global, const Text *name) {
  GlobalValue &old = *unwrap<GlobalValue>(global);
  GlobalValue *target = old.getParent()->getNamedValue(name->ref());
  if (target && target->hasLocalLinkage()) {
    target->setName(name->ref() + ".local");
    target = nullptr;
  }
  if (!target)
    target = createDeclarationLike(old, name->ref());
  if (target != &old)
    replaceUsesExceptAliases(old, ConstantExpr::getPointerBitCastOrAddrSpaceCast(target, old.getType()));
}

// Renames the definition `global` to `name`, and leaves an alias under its old name. If the module declares `name`, the
// uses of that declaration go to the definition.
void OfflinkRenameBehindAlias(LLVMValueRef global, const Text *name) {
  GlobalValue &definition = *unwrap<GlobalValue>(global);
  GlobalAlias *alias = GlobalAlias::create("", &definition);
  alias->setVisibility(definition.getVisibility());
  alias->takeName(&definition);
  if (GlobalValue *declared = definition.getParent()->getNamedValue(name->ref())) {
    declared->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(&definition, declared->getType()));
    declared->setName("");
  }
  definition.setName(name->ref());
}

// Erases those of `aliases` whose aliasee is a function. A local alias is replaced with the function itself, and any
// other alias with a clone of the function.
void OfflinkReplaceAliasesWithCopies(const LLVMValueRef *aliases, size_t count) {
  // One alias may lead through another, so all are resolved before any is replaced.
  SmallVector<std::pair<GlobalAlias *, Function *>> resolved;
  for (LLVMValueRef handle : ArrayRef(aliases, count))
    if (auto *alias = dyn_cast<GlobalAlias>(unwrap(handle)))
      if (auto *function = dyn_cast<Function>(alias->stripPointerCastsAndAliases()))
        resolved.push_back({alias, function});
  for (auto [alias, function] : resolved) {
    Function *replacement = alias->hasLocalLinkage() ? function : cloneForAlias(*alias, *function);
    alias->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(replacement, alias->getType()));
    alias->eraseFromParent();
  }
}

// Erases the declarations and local symbols that nothing uses, and the nodes of named metadata that refer to an erased
// symbol. Other metadata that referred to an erased symbol then holds null.
void OfflinkEraseUnused(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  // Erasing a definition may leave other symbols unused.
  bool erasedDefinition;
  do {
    erasedDefinition = false;
    SmallVector<GlobalValue *> unused = findUnusedGlobals(module);
    dropNamedMetadataAbout(module, unused);
    for (GlobalValue *global : unused) {
      if (!global->isDeclaration())
        erasedDefinition = true;
      global->eraseFromParent();
    }
  } while (erasedDefinition);
}

void OfflinkEraseNamedMetadata(LLVMModuleRef module, const Text *name) {
  if (NamedMDNode *node = unwrap(module)->getNamedMetadata(name->ref()))
    node->eraseFromParent();
}

void OfflinkAppendToCompilerUsed(LLVMModuleRef module, LLVMValueRef *globals, unsigned count) {
  if (count)
    appendToCompilerUsed(*unwrap(module), {unwrap<GlobalValue>(globals, count), count});
}

// Removes the name of each struct type that ends in a dot and a serial number, such as `class.anon.7`.
void OfflinkDropNumberedTypeNames(LLVMModuleRef module) {
  for (StructType *type : unwrap(module)->getIdentifiedStructTypes())
    if (type->getName().rtrim("0123456789").ends_with("."))
      type->setName("");
}

// Removes the name of each struct type that has a body.
void OfflinkDropTypeNames(LLVMModuleRef module) {
  for (StructType *type : unwrap(module)->getIdentifiedStructTypes())
    if (!type->isOpaque())
      type->setName("");
}

// In each `switch` on the argument with index `argument`, removes the cases that are not among `values`. Then deletes
// the function's unreachable blocks.
void OfflinkNarrowSwitches(LLVMValueRef handle, unsigned argument, const uint64_t *values, size_t count) {
  Function &function = *unwrap<Function>(handle);
  if (argument >= function.arg_size())
    return;

  for (User *user : to_vector(function.getArg(argument)->users())) {
    if (!isa<SwitchInst>(user))
      continue;
    SwitchInstProfUpdateWrapper switchInst(*cast<SwitchInst>(user));
    for (auto switchCase = switchInst->case_begin(); switchCase != switchInst->case_end();) {
      if (is_contained(ArrayRef(values, count), switchCase->getCaseValue()->getLimitedValue())) {
        ++switchCase;
        continue;
      }
      switchCase->getCaseSuccessor()->removePredecessor(switchInst->getParent(), /*KeepOneInputPHIs=*/true);
      switchCase = switchInst.removeCase(switchCase);
    }
  }
  EliminateUnreachableBlocks(function);
}
}
