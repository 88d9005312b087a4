// Puts the real bodies back into skeletons, which `skeleton.h` describes.
//
// A skeleton has the name, the linkage and the attributes that its function has in the finished slice. It also shows
// what has become of each symbol that the body refers to. A variable in LDS may have become a field of a struct, or an
// address that is read from a table.

#include "skeleton.h"

#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace {

// LDS lowering follows an address through this many `getelementptr` instructions and casts to annotate its accesses.
constexpr unsigned maxAnnotationDepth = 5;

// What has become of one symbol that a body refers to.
struct Replacement {
  // The name of the symbol in the body's module. It is the body's own name, or one that no other symbol has.
  std::string oldName;
  Value *value = nullptr;
  // The skeleton's load from the symbol, if LDS lowering has assigned the symbol's address.
  LoadInst *load = nullptr;
};

struct PendingBody {
  Function *skeleton;
  SmallVector<Replacement> replacements;
};

Error mismatch(const Function &skeleton) {
  return createStringError("the body of `" + skeleton.getName() + "` does not match its skeleton");
}

// Returns the address that `load` reads. The backend expands a constant address into an instruction at each of its
// uses, and one such instruction for the whole function would hold a register. So that is turned back into a constant.
Value *addressLoadedBy(LoadInst &load) {
  if (auto *element = dyn_cast<GetElementPtrInst>(load.getPointerOperand()))
    if (Constant *address = ConstantFoldInstruction(element, load.getDataLayout())) {
      element->replaceAllUsesWith(address);
      element->eraseFromParent();
    }
  return load.getPointerOperand();
}

// Reads the replacement of each symbol from `skeleton`, in the order of `symbolsUsedBy`.
SmallVector<Replacement> readReplacements(Function &skeleton) {
  SmallVector<Replacement> replacements;
  for (Instruction &instruction : instructions(skeleton))
    if (auto *call = dyn_cast<CallInst>(&instruction))
      if (std::optional<OperandBundleUse> bundle = call->getOperandBundle(symbolsBundle))
        for (Value *listed : bundle->Inputs)
          replacements.push_back({"", listed});

  for (Instruction &instruction : instructions(skeleton)) {
    MDNode *node = instruction.getMetadata(skeletonMetadata);
    if (!node || node->getNumOperands() == 0)
      continue;
    uint64_t number = mdconst::extract<ConstantInt>(node->getOperand(0))->getZExtValue();
    if (number >= replacements.size())
      return {};
    auto *load = dyn_cast<LoadInst>(&instruction);
    replacements[number].value = load ? addressLoadedBy(*load) : cast<CallInst>(instruction).getCalledOperand();
    replacements[number].load = load;
  }
  return replacements;
}

// Gives the accesses through `pointer` the alignment that follows from `alignment`, and the alias scopes of `model`.
// LDS lowering has annotated `model` in that way, so that the fields of its struct are known not to alias.
void annotateAccesses(Use &pointer, Align alignment, const LoadInst &model, unsigned depth) {
  auto *user = cast<Instruction>(pointer.getUser());
  auto annotate = [&](auto *access) {
    if (!access || pointer.getOperandNo() != access->getPointerOperandIndex())
      return;
    access->setAlignment(std::max(alignment, access->getAlign()));
    for (unsigned kind : {LLVMContext::MD_alias_scope, LLVMContext::MD_noalias})
      access->setMetadata(kind, MDNode::concatenate(access->getMetadata(kind), model.getMetadata(kind)));
  };
  annotate(dyn_cast<LoadInst>(user));
  annotate(dyn_cast<StoreInst>(user));
  annotate(dyn_cast<AtomicRMWInst>(user));
  annotate(dyn_cast<AtomicCmpXchgInst>(user));

  if (depth == maxAnnotationDepth || !isa<GetElementPtrInst, AddrSpaceCastInst>(user))
    return;
  if (auto *element = dyn_cast<GetElementPtrInst>(user)) {
    const DataLayout &layout = user->getDataLayout();
    APInt offset(layout.getIndexTypeSizeInBits(element->getType()), 0);
    bool isConstant = element->accumulateConstantOffset(layout, offset);
    alignment = isConstant ? commonAlignment(alignment, offset.getLimitedValue()) : Align(1);
  }
  for (Use &derived : user->uses())
    annotateAccesses(derived, alignment, model, depth + 1);
}

// Makes `function` use the addresses that LDS lowering has given its variables, which may differ between functions.
// Only instructions use such a variable, since the shard has expanded the constants that held it.
void replaceSharedVariables(Function &function, ArrayRef<Replacement> replacements) {
  DenseMap<Value *, const Replacement *> byVariable;
  for (const Replacement &replacement : replacements)
    if (replacement.load)
      byVariable[function.getParent()->getNamedValue(replacement.oldName)] = &replacement;
  if (byVariable.empty())
    return;

  for (Instruction &instruction : instructions(function))
    for (Use &operand : instruction.operands())
      if (const Replacement *replacement = byVariable.lookup(operand.get())) {
        annotateAccesses(operand, replacement->load->getAlign(), *replacement->load, /*depth=*/1);
        operand.set(replacement->value);
      }
}

// Moves the instructions of `body` into `skeleton`, in place of the skeleton's own. What LLVM's passes have added to
// the skeleton, such as the look-up of an address in LDS, goes to the start of the function.
void moveBody(Function &body, Function &skeleton, ArrayRef<Replacement> replacements) {
  BasicBlock &skeletonBlock = skeleton.front();
  skeleton.splice(skeleton.begin(), &body);
  for (auto [oldParameter, parameter] : zip(body.args(), skeleton.args())) {
    parameter.takeName(&oldParameter);
    oldParameter.replaceAllUsesWith(&parameter);
  }
  skeleton.setSubprogram(body.getSubprogram());
  body.setSubprogram(nullptr);
  replaceSharedVariables(skeleton, replacements);

  BasicBlock::iterator start = skeleton.front().begin();
  for (Instruction &instruction : make_early_inc_range(skeletonBlock))
    if (!instruction.hasMetadata(skeletonMetadata))
      instruction.moveBefore(skeleton.front(), start);
  skeletonBlock.dropAllReferences();
  skeletonBlock.eraseFromParent();
  skeleton.removeFnAttr(instructionsAttribute);
}

class BodyRestorer {
public:
  explicit BodyRestorer(Module &module) : module(module), linker(module) {}

  // Links in `bodies`, with names that keep its symbols apart from those of the skeletons.
  Error link(std::unique_ptr<Module> bodies) {
    for (GlobalValue &symbol : bodies->global_values())
      if (symbol.isDeclaration() && !symbol.getName().starts_with("llvm."))
        symbol.setName("offlink.symbol." + Twine(symbolCount++));
    // The module of skeletons has all other named metadata, such as the annotations of kernels.
    for (NamedMDNode &named : make_early_inc_range(bodies->named_metadata()))
      if (named.getName() != "llvm.dbg.cu" && named.getName() != "llvm.module.flags")
        named.eraseFromParent();

    for (Function &body : *bodies)
      if (!body.isDeclaration())
        if (Error error = matchWithSkeleton(body))
          return error;
    if (linker.linkInModule(std::move(bodies)))
      return createStringError("the bodies cannot be linked with their skeletons");
    return Error::success();
  }

  // Moves each linked body into its skeleton, and erases the symbols that came with the bodies.
  Error finish() {
    SetVector<GlobalValue *> oldSymbols;
    for (auto &[skeleton, replacements] : pending) {
      Function *body = module.getFunction((bodyPrefix + skeleton->getName()).str());
      if (body->getFunctionType() != skeleton->getFunctionType())
        return mismatch(*skeleton);
      moveBody(*body, *skeleton, replacements);
      oldSymbols.insert(body);
    }

    for (PendingBody &body : pending)
      for (Replacement &replacement : body.replacements) {
        GlobalValue *old = module.getNamedValue(replacement.oldName);
        oldSymbols.insert(old);
        // A variable in LDS has been replaced already.
        if (replacement.load || old->use_empty())
          continue;
        moveDebugInfo(*old, *replacement.value);
        old->replaceAllUsesWith(replacement.value);
      }

    for (GlobalValue *old : oldSymbols) {
      old->removeDeadConstantUsers();
      if (!old->use_empty())
        return createStringError("a body uses a symbol that its skeleton lacks");
      old->eraseFromParent();
    }
    for (Function &function : module)
      if (!function.isDeclaration() && function.hasFnAttribute(instructionsAttribute))
        return mismatch(function);
    return Error::success();
  }

private:
  Error matchWithSkeleton(Function &body) {
    Function *skeleton = module.getFunction(body.getName().drop_front(bodyPrefix.size()));
    if (!skeleton || skeleton->size() != 1)
      return mismatch(body);
    SetVector<GlobalValue *> symbols = symbolsUsedBy(body);
    SmallVector<Replacement> replacements = readReplacements(*skeleton);
    if (symbols.size() != replacements.size())
      return mismatch(*skeleton);

    declareLike(body.getName(), *skeleton);
    for (auto [symbol, replacement] : zip(symbols, replacements)) {
      if (isa<PoisonValue>(replacement.value) || replacement.value->getType() != symbol->getType())
        return mismatch(*skeleton);
      replacement.oldName = symbol->getName();
      if (auto *function = dyn_cast<Function>(replacement.value))
        declareLike(symbol->getName(), *function);
    }
    pending.push_back({skeleton, std::move(replacements)});
    return Error::success();
  }

  // Declares `name` with the type of `model`. The linker then maps the struct types of a body's calls to those that the
  // skeletons have, and not to others with the same fields.
  void declareLike(StringRef name, Function &model) { module.getOrInsertFunction(name, model.getFunctionType()); }

  // Keeps the description of a static variable, which the debug information of its user's object holds.
  static void moveDebugInfo(GlobalValue &old, Value &replacement) {
    auto *from = dyn_cast<GlobalVariable>(&old);
    auto *to = dyn_cast<GlobalVariable>(&replacement);
    if (!from || !to)
      return;
    SmallVector<DIGlobalVariableExpression *> descriptions;
    from->getDebugInfo(descriptions);
    for (DIGlobalVariableExpression *description : descriptions)
      to->addDebugInfo(description);
  }

  Module &module;
  Linker linker;
  unsigned symbolCount = 0;
  std::vector<PendingBody> pending;
};

Error restoreBodies(Module &module, MutableArrayRef<std::unique_ptr<Module>> bodyModules) {
  BodyRestorer restorer(module);
  for (std::unique_ptr<Module> &bodies : bodyModules)
    if (Error error = restorer.link(std::move(bodies)))
      return error;
  return restorer.finish();
}

} // namespace

// Gives each skeleton of `module` its body from one of the modules `bodyHandles`, which are destroyed. On failure,
// appends the reason to `message` and returns false.
extern "C" bool OfflinkRestoreBodies(LLVMModuleRef module, const LLVMModuleRef *bodyHandles, size_t count,
                                     void *message) {
  SmallVector<std::unique_ptr<Module>> bodyModules;
  for (LLVMModuleRef handle : ArrayRef(bodyHandles, count))
    bodyModules.emplace_back(unwrap(handle));
  return succeeded(restoreBodies(*unwrap(module), bodyModules), message);
}
